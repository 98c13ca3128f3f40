"""Runs parsers in another process, so that a hang or a crash costs one file and not the sync."""

import os
import resource
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

from rag_assets.config.settings import Limits
from rag_assets.errors import InputError, RagAssetsError, SourceUnavailable
from rag_assets.formats.documents.registry import Parser
from rag_assets.parsed import ParsedDocument

STARTUP_SECONDS = 60


class Worker:
    """Started with `subprocess`, because `multiprocessing` refuses to start a child from a daemon."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), str(os.getpid())],
                pass_fds=[theirs.fileno()],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                # A library's warnings may quote the document.
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        try:
            self._ask(limits, STARTUP_SECONDS)
        except (EOFError, OSError):
            raise SourceUnavailable(
                "The process that parses documents did not start. Check the machine's free memory and the "
                "installation, then sync again."
            ) from None

    def parse(self, parser: Parser, data: bytes, encoding: str | None) -> ParsedDocument:
        try:
            reply = self._ask((parser, data, encoding), self._limits.parse_seconds)
        except TimeoutError:
            raise SourceUnavailable(
                f"Parsing took more than {self._limits.parse_seconds} s and was stopped. Split the file, "
                "or raise `limits.parse_seconds`."
            ) from None
        except (EOFError, OSError):
            raise InputError(
                "The parser crashed: the file is damaged, or needs more memory than it may use. Save it "
                "again from the program that made it, or raise `limits.parse_memory_mb`."
            ) from None
        if isinstance(reply, RagAssetsError):
            raise reply
        assert isinstance(reply, ParsedDocument)
        return reply

    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._connection.close()

    def _ask(self, request: object, seconds: int) -> object:
        try:
            self._connection.send(request)
            if not self._connection.poll(seconds):
                raise TimeoutError
            return self._connection.recv()
        except BaseException:
            # Left running, it could give this reply to the next request.
            self.stop()
            raise


def _serve(connection: Connection, parent: int) -> None:
    threading.Thread(target=_exit_without, args=[parent], daemon=True).start()
    limits: Limits = connection.recv()
    with suppress(ValueError, OSError):  # macOS refuses, as does a lower limit already in force.
        resource.setrlimit(resource.RLIMIT_DATA, (limits.parse_memory_mb * 2**20,) * 2)
    connection.send("ready")
    while True:
        parser, data, encoding = connection.recv()
        # Ends an orphan whose parser never lets the watching thread run.
        signal.alarm(limits.parse_seconds + 5)
        connection.send(_outcome(parser, data, encoding, limits))
        signal.alarm(0)


def _exit_without(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _outcome(
    parser: Parser, data: bytes, encoding: str | None, limits: Limits
) -> ParsedDocument | RagAssetsError:
    try:
        return parser.parse(data, encoding, limits)
    except RagAssetsError as error:
        return error
    except ImportError as error:
        return SourceUnavailable(
            f"The parser could not load {error.name}. Check the installation and `limits.parse_memory_mb`."
        )
    except MemoryError:
        return InputError(
            f"Parsing needs more than {limits.parse_memory_mb} MB of memory. Split the file, or raise "
            "`limits.parse_memory_mb`."
        )
    except Exception as error:
        return InputError(
            f"The file is damaged, or uses something that the parser cannot read ({type(error).__name__}). "
            "Save it again from the program that made it."
        )


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])), int(sys.argv[2]))
