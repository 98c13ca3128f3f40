"""Starts and stops the embedded Postgres.

Every process of the server inherits a lock on `running.lock`. Unlike a pid file, that lock cannot outlast
the server, mistake another program for it, or be copied with the project.
"""

import os
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from rag_assets.errors import RagAssetsError
from rag_assets.store.embedded import locks
from rag_assets.store.embedded.cluster import Cluster

# Recovery after a crash replays up to `max_wal_size` of changes.
PATIENCE_SECONDS = 600
PORT_ATTEMPTS = 3


class Postmaster(NamedTuple):
    """What `postmaster.pid` claims."""

    pid: int
    data: str
    port: int
    ready: bool


class Server:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._control_lock = cluster.folder / "control.lock"
        self._running_lock = cluster.folder / "running.lock"
        self._port_file = cluster.folder / "port"
        self._pid_file = cluster.data / "postmaster.pid"

    def ensure_running(self) -> str:
        if (port := self._serving_port()) and self._cluster.password_file.exists():
            return self._cluster.url(port)
        self._cluster.create_folder()
        with locks.holding(self._control_lock):
            # A caller that was killed may have left the server on its way up or down.
            self._wait_until(lambda: self._serving_port() is not None or not self._is_alive())
            if not self._cluster.password_file.exists():
                self._shut_down()
            return self._cluster.url(self._serving_port() or self._start())

    def stop(self) -> bool:
        if not self._cluster.folder.exists():
            return False
        with locks.holding(self._control_lock):
            was_alive = self._is_alive()
            self._shut_down()
            return was_alive

    def _start(self) -> int:
        with locks.holding(self._running_lock) as lock:
            self._remove_stale_pid_file()
            self._cluster.prepare(lock)
            attempts_left = PORT_ATTEMPTS
            while True:
                port = self._choose_port()
                options = [f"--options=-p {port}", f"--timeout={PATIENCE_SECONDS}", "--silent"]
                try:
                    self._cluster.run("pg_ctl", "start", *options, lock=lock)
                except RagAssetsError:
                    # Another program may have taken the port since it was chosen.
                    attempts_left -= 1
                    if _bindable(port) or not attempts_left:
                        raise
                else:
                    return port

    def _shut_down(self) -> None:
        self._wait_until(lambda: self._postmaster() is not None or not self._is_alive())
        if self._is_alive() and (postmaster := self._postmaster()):
            with suppress(ProcessLookupError):
                os.kill(postmaster.pid, signal.SIGINT)
        self._wait_until(lambda: not self._is_alive())

    def _is_alive(self) -> bool:
        return locks.is_held(self._running_lock)

    def _serving_port(self) -> int | None:
        postmaster = self._postmaster()
        if postmaster and postmaster.ready and self._is_alive() and _answers(postmaster.port):
            return postmaster.port
        return None

    def _postmaster(self) -> Postmaster | None:
        try:
            lines = self._pid_file.read_text(errors="replace").splitlines()
            # The pid is negative in single-user mode.
            return Postmaster(abs(int(lines[0])), lines[1], int(lines[3]), lines[-1].strip() == "ready")
        except (FileNotFoundError, IndexError, ValueError):
            return None

    def _remove_stale_pid_file(self) -> None:
        claim = self._postmaster()
        is_for_this_folder = claim and os.path.realpath(claim.data) == os.path.realpath(self._cluster.data)
        if claim and is_for_this_folder and _exists(claim.pid) and _answers(claim.port):
            raise RagAssetsError(
                f"A Postgres that rag-assets did not start (process {claim.pid}) is using {claim.data}. "
                f"Stop it and try again; if that process is not Postgres, delete {self._pid_file}."
            )
        self._pid_file.unlink(missing_ok=True)

    def _choose_port(self) -> int:
        """The last port if it is free, so that URLs given out earlier keep working."""
        try:
            last = int(self._port_file.read_text())
        except (FileNotFoundError, ValueError):
            last = 0
        port = _bindable(last) or _bindable(0)
        self._port_file.write_text(str(port))
        return port

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise RagAssetsError(
                    f"The embedded Postgres neither answers nor ends. See {self._cluster.log}, "
                    "end its `postgres` processes, and try again."
                )
            time.sleep(0.02)


def _bindable(port: int) -> int:
    """The port if it is free, else 0. Given 0, the system picks one."""
    with socket.socket() as probe, suppress(OSError, OverflowError):
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind(("127.0.0.1", port))
        return int(probe.getsockname()[1])
    return 0


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(2)
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
