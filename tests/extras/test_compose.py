"""Runs the commands of the Dockerfile and the compose file with no container engine, on loopback."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import yaml

from tests.support.project import wait_for
from tests.support.servers import free_port
from tests.support.serving import SECRET, bearer

ROOT = Path(__file__).parents[2]
DOCKER = ROOT / "deploy/docker"


def test_the_compose_file_follows_the_specification():
    check = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec"]
    subprocess.run([*check, DOCKER / "compose.yaml"], check=True)


def install_as_the_image_does(folder, environment):
    """From only the files that it copies. The dependencies are those of this environment."""
    dockerfile = (DOCKER / "Dockerfile").read_text()
    for line in re.findall("^COPY (.*)", dockerfile, re.MULTILINE):
        *names, to = line.split()
        target = folder / (to[1:] if to.startswith("/") else f"src/{to}")
        target.mkdir(parents=True, exist_ok=True)
        for name in names:
            assert f"!{name}\n" in (DOCKER / "Dockerfile.dockerignore").read_text()
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, target, dirs_exist_ok=True)
            else:
                shutil.copy(ROOT / name, target)
    install = re.search("^RUN (python -m pip .*)", dockerfile, re.MULTILINE)[1]
    install += " --no-deps --target ../site"
    subprocess.run(["sh", "-ec", install], cwd=folder / "src", env=environment, check=True)


def stop(process):
    process.send_signal(signal.SIGTERM)
    process.wait()
    # A container takes its other processes with it.
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def test_the_services_load_the_project_and_serve_it(project, new_database, tmp_path):
    image = tmp_path / "image"
    config = shutil.copytree(DOCKER / "project", image / "project") / "rag_assets.yaml"
    config.write_text(config.read_text() + yaml.dump({"embedding": project.config["embedding"]}))
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(image / "site"),
        "DAGSTER_HOME": str(image / "dagster"),
        "RAG_ASSETS_CONFIG": str(config),
    }
    install_as_the_image_does(image, environment)
    services = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]
    variables = {"DATABASE_URL": new_database("with_vector"), "RAG_ASSETS_JWT_SECRET": SECRET}
    local = {"0.0.0.0": "127.0.0.1", "3000": str(free_port()), "8000": str(free_port()), "$$": "$"}

    def start(name, command=None):
        words = command or services[name]["command"]
        return subprocess.Popen(
            [re.sub("|".join(map(re.escape, local)), lambda found: local[found[0]], word) for word in words],
            cwd=image / "dagster",
            env=environment | {variable: variables[variable] for variable in services[name]["environment"]},
            start_new_session=True,
        )

    def text_at(port, path):
        assert [process.poll() for process in running] == [None] * 3
        with suppress(httpx.TransportError):
            return httpx.get(
                f"http://127.0.0.1:{local[port]}{path}", headers=bearer("default"), trust_env=False
            ).text
        return ""

    assert start("migrate").wait() == 0
    with ExitStack() as stack:
        running = [start(name) for name in ("dagster-daemon", "dagster-webserver", "serve")]
        for process in running:
            stack.callback(stop, process)
        wait_for(lambda: "welcome.md" in text_at("8000", "/v1/tenants/default/search?q=documents"), 300)
        wait_for(
            lambda: (
                "rag_assets"
                in text_at(
                    "3000",
                    "/graphql?query={repositoriesOrError{...on RepositoryConnection{nodes{location{name}}}}}",
                )
            )
        )
        assert start("serve", services["serve"]["healthcheck"]["test"][1:]).wait() == 0
