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

from tests.support.dagster import process_group
from tests.support.project import wait_for
from tests.support.servers import free_port, redis_server

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent


def ask_ui(port, query):
    with suppress(OSError), closing(HTTPConnection("127.0.0.1", port, timeout=60)) as ui:
        ui.request("POST", "/graphql", json.dumps({"query": query}), {"Content-Type": "application/json"})
        return ui.getresponse().read().decode()
    return ""


def test_dev_follows_files_and_settings_and_stops_cleanly(project):
    project.write("docs/a.md", "The pager is amber.")
    project.sync()
    port = free_port()
    in_background = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", *project.command("dev", "--port", port)]
    with process_group(in_background, project.folder / "dev.log") as dev:
        materializations = "{ assetNodes { assetMaterializations(limit: 1) { partition } } }"
        wait_for(lambda: ask_ui(port, materializations).count("acme") == 12)
        project.write("docs/a.md", "The pager is green.")
        project.configure(schedule="15 4 * * *")
        wait_for(lambda: project.serves("green"))
        schedules = (
            "{ repositoriesOrError { ... on RepositoryConnection { nodes { schedules { cronSchedule } } } } }"
        )
        wait_for(lambda: "15 4 * * *" in ask_ui(port, schedules))
        dev.terminate()
        assert dev.wait(120) == 0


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
        wait_for(lambda: instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.SUCCESS])))
    assert [run.status.value for run in instance.get_runs()] == ["SUCCESS", "FAILURE"]
    assert project.served() == project.from_scratch()
