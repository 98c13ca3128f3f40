"""Documents: parse the files that changed, then merge their source in one transaction."""

import time
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from rag_assets.config.sources import DocumentSource
from rag_assets.connectors.stores import FileStore
from rag_assets.digests import canonical_json, digest
from rag_assets.errors import InputError, SourceUnavailable
from rag_assets.formats.documents import DocumentReader, parser_for
from rag_assets.pipeline.merge import LONGEST_ID, Merge, short_id, sources_to_merge, verified_copy
from rag_assets.pipeline.observing import File
from rag_assets.pipeline.run import Run
from rag_assets.pipeline.stages.scan import record_outage

# The most parsing that a kill can lose.
COMMIT_SECONDS = 2


class Parsed(NamedTuple):
    stamp: str | None
    parser: str | None = None
    problem: str | None = None
    wanted_id: str | None = None
    given: bool = False
    checksum: str | None = None
    body: str | None = None
    content: str | None = None


def sync_documents(run: Run) -> None:
    for source, _ in sources_to_merge(run, "documents"):
        try:
            if _parse_changed_files(run, source):
                _merge(run, source)
        except SourceUnavailable as error:
            record_outage(run, source, str(error))


def _parse_changed_files(run: Run, source: DocumentSource) -> bool:
    """False if the run's time ran out first."""
    files = [File(*row) for row in run.db.all("files_to_parse", source=source.name)]
    place = run.open_store(source)
    done = 0

    def parsed_for_a_while(reader: DocumentReader) -> Iterator[tuple[object, ...]]:
        nonlocal done
        until = time.monotonic() + COMMIT_SECONDS
        while done < len(files) and time.monotonic() < until:
            yield run.tenant.id, source.name, files[done].path, *_parse(run, place, reader, files[done])
            done += 1
            run.options.progress(f"Reading {source.name}", done, len(files))

    with DocumentReader(source, run.project.limits, run.deployment.folder) as reader:
        while done < len(files):
            if done and run.should_pause():
                return False
            run.db.copy("copy_parsed_files", parsed_for_a_while(reader))
    return True


def _parse(run: Run, place: FileStore, reader: DocumentReader, file: File) -> Parsed:
    source = place.source
    assert isinstance(source, DocumentSource)
    try:
        with verified_copy(run, place, file) as path:
            document = reader.read(file.path, path.read_bytes(), source.encoding)
    except InputError as error:
        return Parsed(file.stamp, problem=str(error))
    except SourceUnavailable as error:
        return Parsed(None, problem=str(error))
    if document is None:
        return Parsed(file.stamp)
    if document.id and len(document.id) > LONGEST_ID:
        return Parsed(file.stamp, problem=f"Its `id` is longer than {LONGEST_ID} characters. Shorten it.")
    body = canonical_json(
        {
            "title": document.title,
            "format": document.format,
            "tags": sorted({*source.tags, *document.tags}),
            "metadata": source.metadata | document.metadata,
            "links": document.links,
        }
    )
    return Parsed(
        file.stamp,
        parser=parser_for(file.path, source),
        wanted_id=document.id or short_id(file.path.removesuffix(PurePosixPath(file.path).suffix)),
        given=bool(document.id),
        checksum=digest(body, document.content),
        body=body,
        content=document.content,
    )


def _merge(run: Run, source: DocumentSource) -> None:
    with run.db.transaction():
        merge = Merge(run, source, ["document"])
        run.db.run("stage_documents", source=source.name)
        merge.apply(run.at)
        broken = run.db.all(
            "save_file_receipts", source=source.name, held=merge.held, refused=merge.clashing_paths
        )
        for file in broken:
            merge.fail(file.path, file.problem)
        merge.save_receipt(merged=not any(file.may_pass for file in broken))
