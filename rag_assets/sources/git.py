"""A local source as it was at a commit. Only git's objects are read, never the work tree."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from rag_assets.config.settings import Source
from rag_assets.errors import SourceUnavailable
from rag_assets.sources.place import Entry, Place


class Commit(NamedTuple):
    id: str
    time: datetime


class Repository:
    """The repository that holds a source's path."""

    def __init__(self, source: Source) -> None:
        path = Path(source.path).resolve()
        self._folder = next(folder for folder in (path, *path.parents) if folder.is_dir())
        self._folder = Path(os.fsdecode(self.git("rev-parse", "--show-toplevel").rstrip(b"\n")))
        self.path = path.relative_to(self._folder).as_posix()

    def commits(self) -> list[Commit]:
        """Those on the first-parent line that touch the source, oldest first."""
        log = self.git("rev-list", "--first-parent", "--reverse", "--timestamp", "HEAD", "--", self.path)
        lines = (line.split() for line in log.decode().splitlines())
        return [Commit(name, datetime.fromtimestamp(int(seconds), UTC)) for seconds, name in lines]

    def git(self, *arguments: str) -> bytes:
        try:
            command = ["git", "--literal-pathspecs", *arguments]
            return subprocess.run(command, cwd=self._folder, check=True, capture_output=True).stdout
        except FileNotFoundError:
            raise SourceUnavailable("git is not installed. Install it to replay a repository.") from None
        except subprocess.CalledProcessError as error:
            cause = error.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise SourceUnavailable(f"git cannot read the history of {self._folder}: {cause}") from None


class Snapshot(Place):
    def __init__(self, source: Source, repository: Repository, commit: Commit) -> None:
        super().__init__(source)
        self._repository = repository
        self._blobs: dict[str, Entry] = {}
        self._is_file = False
        for line in repository.git("ls-tree", "-rlz", commit.id, "--", repository.path).split(b"\0")[:-1]:
            details, _, name = os.fsdecode(line).partition("\t")
            mode, _, blob, size = details.split()
            if mode.startswith("100"):  # not a symlink or a submodule
                self._is_file = name == repository.path
                location = Path(name).name if self._is_file else name.removeprefix(f"{repository.path}/")
                self._blobs[location] = Entry(location, int(size), None, f"git:{blob}")

    def entries(self, wanted: Callable[[str], bool]) -> Iterator[Entry]:
        return (entry for entry in self._blobs.values() if self._is_file or wanted(entry.location))

    def checksum(self, location: str) -> str:
        return str(self._blobs[location].checksum)

    @contextmanager
    def local_copy(self, location: str) -> Iterator[Path]:
        with tempfile.NamedTemporaryFile() as copy:
            copy.write(self._repository.git("cat-file", "blob", self.checksum(location).removeprefix("git:")))
            copy.flush()
            yield Path(copy.name)
