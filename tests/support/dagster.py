"""Drives a project's definitions as Dagster's daemon would, in the test's own process."""

import json
import os
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import dagster as dg

from rag_assets import build_definitions
from rag_assets.orchestration.in_process import QUIET


class Daemon:
    def __init__(self, project, instance, key_prefix=None, defs=None):
        self.instance = instance
        self.defs = defs or build_definitions(project.path, key_prefix)
        self.job = self.defs.resolve_job_def(self.defs.jobs[0].name)
        self.partitions = self.job.partitions_def.name
        self.cursor = None

    def tick(self):
        context = dg.build_sensor_context(
            self.instance, self.cursor, definitions=self.defs, instance_ref=self.instance.get_ref()
        )
        tick = self.defs.sensors[0].evaluate_tick(context)
        self.cursor = tick.cursor
        for request in tick.dynamic_partitions_requests:
            if isinstance(request, dg.AddDynamicPartitionsRequest):
                self.instance.add_dynamic_partitions(self.partitions, request.partition_keys)
            else:
                for key in request.partition_keys:
                    self.instance.delete_dynamic_partition(self.partitions, key)
        return tick

    def due(self):
        return sorted(request.partition_key for request in self.tick().run_requests)

    def run(self, tenant, run_config=None, **options):
        return self.job.execute_in_process(
            QUIET | (run_config or {}), self.instance, partition_key=tenant, raise_on_error=False, **options
        )

    def step(self):
        """One tick, and the runs that it asks for."""
        return {r.partition_key: self.run(r.partition_key, r.run_config) for r in self.tick().run_requests}


def materialized(result):
    events = (event.materialization for event in result.get_asset_materialization_events())
    return {event.asset_key.path[-1]: event for event in events}


def failed_checks(result):
    return {check.check_name: check for check in result.get_asset_check_evaluations() if not check.passed}


def rows_of(event, table):
    return [record.data for record in event.metadata[table].records]


def why_it_failed(result):
    (event,) = result.get_step_failure_events()
    return event.step_failure_data.user_failure_data.description


@contextmanager
def webhook(accepts=lambda posted: True):
    """Gives its URL, and the messages that it has got."""
    posted = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200 if accepts(posted) else 403)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/sesame", posted
        finally:
            server.shutdown()


@contextmanager
def process_group(command, log, **options):
    """A process and its children, which are all gone when the block ends."""
    with log.open("ab") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, **options)
    try:
        yield process
    except BaseException:
        print(log.read_text(errors="replace")[-6000:])
        raise
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
