"""Dagster's own processes, started as the manual says."""

import json
import os
import shutil
import signal
import sys
import threading
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import dagster as dg
import pytest

from tests.support.dagster import process_group, webhook
from tests.support.project import DOCS, wait_for
from tests.support.servers import free_port, redis_server

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
Status = dg.DagsterRunStatus
SCHEDULES = "{ repositoriesOrError { ... on RepositoryConnection { nodes { schedules { name } } } } }"
RE_EXECUTE = 'mutation { launchRunReexecution(reexecutionParams: {parentRunId: "%s", strategy: ALL_STEPS}) { __typename } }'


def ask_ui(port, query):
    with suppress(OSError), closing(HTTPConnection("127.0.0.1", port, timeout=60)) as ui:
        ui.request("POST", "/graphql", json.dumps({"query": query}), {"Content-Type": "application/json"})
        return ui.getresponse().read().decode()
    return ""


@pytest.mark.walkthrough
def test_dev_runs_every_sensor_and_the_schedule_for_several_tenants(project, instance):
    """One test, because starting Dagster costs more than everything that it checks."""
    project.tenant("globex", DOCS)
    project.write("docs/a.md", "The pager is amber.")
    project.run("sync", "--tenant", "acme")
    (by_hand,) = instance.get_runs()
    project.sync("globex")
    port = free_port()

    def succeeded(**tags):
        wanted = dg.RunsFilter(tags={f"dagster/{k}": v for k, v in tags.items()}, statuses=[Status.SUCCESS])
        return {run.tags["dagster/partition"] for run in instance.get_runs(wanted)}

    def partitions():
        return sorted(instance.get_dynamic_partitions("rag_tenants"))

    in_background = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", *project.command("dev", "--port", port)]
    with process_group(in_background, project.folder / "dev.log") as dev, webhook() as (url, posted):
        wait_for(
            lambda: instance.get_materialized_partitions(dg.AssetKey("embeddings")) == {"acme", "globex"}
        )
        wait_for(lambda: "rag_full_sync" in ask_ui(port, SCHEDULES))
        assert "LaunchRunSuccess" in ask_ui(port, RE_EXECUTE % by_hand.run_id)
        wait_for(lambda: succeeded(parent_run_id=by_hand.run_id))

        project.configure(schedule="nightly", failure_webhook=url)
        project.write("docs/a.md", "The pager is green.")
        wait_for(lambda: succeeded(sensor_name="rag_source_checksums") == {"acme", "globex"} and posted)
        assert posted[0]["tenant"] == "(settings)" and "not a cron expression" in posted[0]["reason"]
        assert project.serves("green") and not project.serves("amber")

        project.configure(schedule="* * * * *")
        wait_for(lambda: succeeded(schedule_name="rag_full_sync") == {"acme", "globex"}, 240)
        wait_for(lambda: partitions() == ["acme", "globex"])  # The next tick drops `(settings)`.
        dev.terminate()
        assert dev.wait(120) == 0


@pytest.mark.walkthrough
def test_a_run_outlives_the_death_of_its_celery_worker(project, instance):
    home = Path(shutil.copytree(ROOT / "deploy/celery", project.folder / "home"))
    project.write("docs/a.md", "The pager is amber.")
    asked, release = threading.Event(), threading.Event()
    project.service.on_request = lambda _: (asked.set(), release.wait())
    with redis_server() as redis_url, ExitStack() as stack:
        stack.callback(release.set)
        environment = os.environ | {
            "DAGSTER_HOME": str(home),
            "RAG_ASSETS_CONFIG": str(project.path),
            "REDIS_URL": redis_url,
            "PATH": f"{BIN}:{os.environ['PATH']}",
        }

        def start(name, command):
            return stack.enter_context(
                process_group(command, home / f"{name}.log", env=environment, cwd=home)
            )

        start_worker = (
            "dagster-celery worker start -A dagster_celery.app -y celery.yaml -n {} -- --concurrency 1"
        )
        workers = {name: start(name, start_worker.format(name).split()) for name in ("first", "second")}
        start("daemon", ["dagster-daemon", "run", "-w", ROOT / "workspace.yaml"])
        wait_for(asked.is_set)
        (busy,) = [name for name in workers if "STEP_START" in (home / f"{name}.log").read_text()]
        os.killpg(workers[busy].pid, signal.SIGKILL)
        release.set()
        wait_for(lambda: instance.get_runs(dg.RunsFilter(statuses=[Status.SUCCESS])))
    assert [run.status.value for run in instance.get_runs()] == ["SUCCESS", "FAILURE"]
    assert project.served() == project.from_scratch()
