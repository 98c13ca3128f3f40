"""Tables and graphs are read whole whenever any of their files changes, since a record may be in any."""

from collections.abc import Callable, Iterable
from pathlib import Path

from rag_assets.errors import InputError, SourceUnavailable
from rag_assets.pipeline.merge import Merge, Staged, verified_copy
from rag_assets.pipeline.observing import File
from rag_assets.pipeline.recipes import READERS


def stage_files(merge: Merge, read: Callable[[Path, str], Iterable[Staged]]) -> bool:
    """A file that fails adds nothing and keeps anything from closing. False if it is worth another try."""
    run, source = merge.run, merge.source
    place = run.open_store(source)
    settled = True
    files = [File(*row) for row in run.db.all("files", source=source.name)]
    for done, file in enumerate(files):
        run.options.progress(f"Reading {source.name}", done, len(files))
        try:
            with run.db.transaction(), verified_copy(run, place, file) as path:
                merge.stage(read(path, file.path), file.path, file.checksum, READERS[source.kind](file.path))
        except (InputError, SourceUnavailable) as error:
            merge.fail(file.path, str(error))
            merge.complete = False
            settled = settled and isinstance(error, InputError)
    run.options.progress(f"Reading {source.name}", len(files), len(files))
    return settled
