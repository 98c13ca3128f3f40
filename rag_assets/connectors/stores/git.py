"""A local source as it was at a commit. Only git's objects are read, never the work tree."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from rag_assets.config.sources import Source
from rag_assets.connectors.stores.base import FileInfo, FileStore
from rag_assets.errors import SourceUnavailable, UsageError


class Commit(NamedTuple):
    id: str
    time: datetime


class Repository:
    """The repository that holds some sources' paths."""

    def __init__(self, sources: list[Source]) -> None:
        paths = {source.name: Path(source.path).resolve() for source in sources}
        first = paths[sources[0].name]
        self._folder = next(folder for folder in (first, *first.parents) if folder.is_dir())
        self._folder = Path(os.fsdecode(self.git("rev-parse", "--show-toplevel").rstrip(b"\n")))
        if not all(path.is_relative_to(self._folder) for path in paths.values()):
            raise UsageError(f"Sources that are replayed together must all be in {self._folder}.")
        self.paths = {name: path.relative_to(self._folder).as_posix() for name, path in paths.items()}

    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository").strip() == b"true"

    def commits(self) -> list[Commit]:
        """Those on the first-parent line that touch a source, oldest first."""
        log = self.git(
            "rev-list", "--first-parent", "--reverse", "--timestamp", "HEAD", "--", *self.paths.values()
        )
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


class Snapshot(FileStore):
    def __init__(self, source: Source, repository: Repository, commit: Commit) -> None:
        super().__init__(source)
        self._repository = repository
        self._blobs: dict[str, FileInfo] = {}
        self._is_file = False
        path = repository.paths[source.name]
        for line in repository.git("ls-tree", "-rlz", commit.id, "--", path).split(b"\0")[:-1]:
            details, _, name = os.fsdecode(line).partition("\t")
            mode, _, blob, size = details.split()
            if mode.startswith("100"):  # not a symlink or a submodule
                self._is_file = name == path
                location = Path(name).name if self._is_file else name.removeprefix(f"{path}/")
                self._blobs[location] = FileInfo(location, int(size), None, f"git:{blob}")

    def entries(self, wanted: Callable[[str], bool]) -> Iterator[FileInfo]:
        return (entry for entry in self._blobs.values() if self._is_file or wanted(entry.location))

    def checksum(self, location: str) -> str:
        return str(self._blobs[location].checksum)

    @contextmanager
    def local_copy(self, location: str) -> Iterator[Path]:
        with tempfile.NamedTemporaryFile() as copy:
            copy.write(self._repository.git("cat-file", "blob", self.checksum(location).removeprefix("git:")))
            copy.flush()
            yield Path(copy.name)
