import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
from urllib.parse import urlsplit

import psycopg
import pytest

from rag_assets.errors import RagAssetsError
from rag_assets.store import embedded

CALLER = """
import sys, pathlib
from rag_assets.store import embedded
print(embedded.ensure_running(pathlib.Path(sys.argv[1])), flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def shared_state(tmp_path_factory):
    """Under a private folder with an awkward name, as a project in someone's home may be."""
    private = tmp_path_factory.mktemp("home")
    private.chmod(0o700)
    state = private / "Jo's $ project" / ".rag_assets"
    value(embedded.ensure_running(state), "CREATE TABLE kept AS SELECT 42 AS answer")
    yield state
    embedded.stop(state)
    shutil.rmtree(private)


@pytest.fixture
def state(shared_state):
    embedded.ensure_running(shared_state)
    return shared_state


@pytest.fixture
def new_state(tmp_path):
    yield (state := tmp_path / ".rag_assets")
    embedded.stop(state)
    shutil.rmtree(state, ignore_errors=True)


def value(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchone()[0] if cursor.description else None


def keeps_its_data(state):
    return value(embedded.ensure_running(state), "SELECT answer FROM kept") == 42


def start_caller(state):
    command = [sys.executable, "-c", CALLER, state]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, text=True, start_new_session=True, **pipes)


def test_the_role_can_use_pgvector_and_text_is_unicode(state):
    url = embedded.ensure_running(state)
    value(url, "CREATE EXTENSION vector")
    assert value(url, "SELECT '[0,3]'::vector <-> '[4,0]'") == 5
    assert value(url, "SELECT lower('AÇÃO')") == "ação"


def test_only_this_machine_and_the_password_get_in(state):
    url = embedded.ensure_running(state)
    assert value(url, "SHOW listen_addresses") == "127.0.0.1"
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(url, password="guess")


def test_the_password_stays_private(state):
    password = urlsplit(embedded.ensure_running(state)).password
    assert stat.S_IMODE((state / "postgres/password").stat().st_mode) == 0o600
    assert stat.S_IMODE(state.parent.parent.stat().st_mode) == 0o700
    assert password not in (state / "postgres/server.log").read_text()
    assert (state / ".gitignore").read_text() == "*\n"


def test_a_restart_keeps_the_url(state):
    url = embedded.ensure_running(state)
    assert [embedded.stop(state), embedded.stop(state)] == [True, False]
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(url)
    assert embedded.ensure_running(state) == url


def test_stopping_what_never_ran_creates_nothing(new_state):
    assert not embedded.stop(new_state)
    assert not new_state.exists()


def test_a_taken_port_is_given_up(state):
    port = urlsplit(embedded.ensure_running(state)).port
    embedded.stop(state)
    with socket.create_server(("127.0.0.1", port)):
        assert keeps_its_data(state)


def test_the_server_outlives_its_callers_process_group(state):
    embedded.stop(state)
    with start_caller(state) as caller:
        url = caller.stdout.readline().strip()
        os.killpg(caller.pid, signal.SIGKILL)
    assert value(url, "SELECT answer FROM kept") == 42


def test_a_killed_server_comes_back_with_its_data(state):
    url = embedded.ensure_running(state)
    os.kill(int((state / "postgres/data/postmaster.pid").read_text().split()[0]), signal.SIGKILL)
    with pytest.raises(psycopg.OperationalError):
        psycopg.connect(url)
    assert keeps_its_data(state)


def test_a_stale_pid_file_does_not_get_another_process_stopped(state):
    pid_file = state / "postgres/data/postmaster.pid"
    _, *rest = pid_file.read_text().splitlines(keepends=True)
    embedded.stop(state)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        pid_file.write_text("".join([f"{bystander.pid}\n", *rest]))
        assert not embedded.stop(state)
        assert keeps_its_data(state)
        assert bystander.poll() is None


def test_a_lost_password_is_replaced(state):
    (state / "postgres/password").unlink()
    assert keeps_its_data(state)


def test_a_copy_of_a_running_project_gets_its_own_server(state, new_state):
    value(embedded.ensure_running(state), "CHECKPOINT")
    shutil.copytree(state, new_state)
    assert embedded.ensure_running(new_state) != embedded.ensure_running(state)
    assert keeps_its_data(new_state)


def test_simultaneous_callers_finish_an_interrupted_first_start(new_state):
    (draft := new_state / "postgres/data.incomplete").mkdir(parents=True)
    (draft / "PG_VERSION").write_text("18\n")
    callers = [start_caller(new_state) for _ in range(4)]
    (url,) = {caller.communicate()[0].strip() for caller in callers}
    assert value(url, "SELECT current_database()") == "rag_assets"


def test_a_server_that_cannot_start_says_why(state):
    embedded.stop(state)
    overrides = state / "postgres/data/postgresql.auto.conf"
    overrides.write_text("shared_buffers = plenty\n")
    with pytest.raises(RagAssetsError, match=r'shared_buffers.*"plenty".*server\.log'):
        embedded.ensure_running(state)
    overrides.write_text("")
    assert keeps_its_data(state)


def test_a_state_folder_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RagAssetsError, match="database_url"):
        embedded.ensure_running(tmp_path / "file" / ".rag_assets")


def test_an_interrupted_install_is_redone():
    programs = embedded.programs.install("xz", ["xz"])
    (programs.parent / ".complete").unlink()
    (programs / "xz").unlink()
    assert (embedded.programs.install("xz", ["xz"]) / "xz").exists()


def test_a_package_that_cannot_be_installed_is_explained():
    with pytest.raises(RagAssetsError, match=r"Cannot install postgresql 0\.0\.1 from conda-forge"):
        embedded.programs.install("impossible", ["postgresql 0.0.1"])
