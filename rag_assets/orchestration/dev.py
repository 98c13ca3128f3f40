"""`rag-assets dev`: Dagster's UI and daemon, on loopback."""

import json
import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

from rag_assets.bundled import BUNDLED
from rag_assets.config.loading import PATH_VARIABLE, load_project
from rag_assets.deployment import Deployment
from rag_assets.errors import UsageError
from rag_assets.orchestration.instance import URL_VARIABLE, prepared_storage_url
from rag_assets.orchestration.location import build_definitions

log = logging.getLogger(__name__)
HOST = "127.0.0.1"
USUAL_PORT = 3000
POLL_SECONDS = 3


def serve(deployment: Deployment, port: int | None) -> int:
    port = _free_port(port)
    build_definitions(
        deployment.config_path
    )  # A wrong setting is one message here, not a traceback in the UI.
    home = deployment.state_dir / "dagster"
    home.mkdir(parents=True, exist_ok=True)
    for name in ("dagster.yaml", "workspace.yaml"):
        shutil.copyfile(BUNDLED / name, home / name)
    environment = os.environ | {
        "DAGSTER_HOME": str(home),
        URL_VARIABLE: prepared_storage_url(deployment),
        PATH_VARIABLE: str(deployment.config_path),
        "PYTHONWARNINGS": "ignore:Function `dev_command` is superseded",
    }
    command = [sys.executable, "-m", "dagster", "dev", "--host", HOST, "--port", str(port)]
    print(f"The Dagster UI is starting at http://{HOST}:{port}. Stop it with Ctrl-C.", file=sys.stderr)
    # Ctrl-C reaches Dagster through the process group. Set first, or it inherits a background job's deafness.
    signal.signal(signal.SIGINT, lambda *_: None)
    with subprocess.Popen(command, cwd=home, env=environment) as dagster:
        signal.signal(signal.SIGTERM, lambda *_: dagster.send_signal(signal.SIGINT))
        return int(_follow_schedule(deployment, dagster, port) not in (0, -signal.SIGINT))


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else [USUAL_PORT, 0]:
        with suppress(OSError, OverflowError), socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise UsageError(f"Port {wanted} is not free. Choose another with --port.")


def _follow_schedule(deployment: Deployment, dagster: subprocess.Popen[bytes], port: int) -> int:
    """The sensor reads the settings afresh, but a new schedule needs the definitions reloaded."""
    loaded = deployment.project.schedule
    while True:
        with suppress(subprocess.TimeoutExpired):
            return dagster.wait(POLL_SECONDS)
        with suppress(UsageError, OSError, HTTPException):
            if (schedule := load_project(deployment.config_path).schedule) != loaded:
                _reload(deployment, port)
                loaded = schedule


def _reload(deployment: Deployment, port: int) -> None:
    try:
        build_definitions(deployment.config_path)
    except UsageError as error:
        # Definitions that fail to load would take the sensor with them.
        log.warning("The old schedule stays. %s", error)
        return
    with closing(HTTPConnection(HOST, port, timeout=60)) as ui:
        mutation = json.dumps({"query": "mutation { reloadWorkspace { __typename } }"})
        ui.request("POST", "/graphql", mutation, {"Content-Type": "application/json"})
        ui.getresponse().read()
