"""The commands that read history."""

from argparse import Namespace
from collections.abc import Iterable, Iterator

from rag_assets.api import KnowledgeBase
from rag_assets.cli.output import cell, show, table, warn
from rag_assets.exports.layout import as_json
from rag_assets.models import Change, DocumentRecord, EdgeRecord, NodeRecord, Record

SUMMARY_WIDTH = 100
UNKNOWN_ID = "No record has that logical id. `rag-assets records` lists them."


def records(arguments: Namespace) -> None:
    with KnowledgeBase.from_config(arguments.config) as kb:
        found = kb.iter_records(arguments.tenant, kind=arguments.kind, as_of=arguments.as_of)
        show(arguments, found, _record_lines)


def history(arguments: Namespace) -> None:
    with KnowledgeBase.from_config(arguments.config) as kb:
        show(arguments, kb.history(arguments.logical_id, arguments.tenant), _version_lines)


def diff(arguments: Namespace) -> None:
    with KnowledgeBase.from_config(arguments.config) as kb:
        changes = kb.diff(arguments.logical_id, arguments.tenant, start=arguments.start, end=arguments.end)
        if arguments.logical_id and not changes and not kb.history(arguments.logical_id, arguments.tenant):
            warn(UNKNOWN_ID)
    show(arguments, changes, _change_lines)


def neighbors(arguments: Namespace) -> None:
    with KnowledgeBase.from_config(arguments.config) as kb:
        found = kb.neighbors(
            arguments.logical_id,
            arguments.tenant,
            depth=arguments.depth,
            direction=arguments.direction,
            relation=arguments.relation,
            as_of=arguments.as_of,
        )
    rows = ((neighbor.depth, neighbor.logical_id) for neighbor in found)
    show(
        arguments,
        found,
        lambda _: table(
            ["depth", "logical_id"], rows, "No edge matches. Ids and relations are case-sensitive."
        ),
    )


def lineage(arguments: Namespace) -> None:
    with KnowledgeBase.from_config(arguments.config) as kb:
        found = kb.lineage(arguments.chunk_id, arguments.tenant)
    show(arguments, found, lambda _: (f"{name:<16} {cell(value)}" for name, value in found))


def export(arguments: Namespace) -> None:
    with KnowledgeBase.from_config(arguments.config) as kb:
        exported = kb.export(
            arguments.tenant,
            kind=arguments.kind,
            to=arguments.to,
            as_of=arguments.as_of,
            all_versions=arguments.all_versions,
        )
    show(arguments, exported, lambda _: [f"Rows written to {arguments.to}: {exported.rows:,}"])


def _record_lines(found: Iterable[Record]) -> Iterator[str]:
    rows = ((r.logical_id, r.kind, r.version, r.valid_from, _summary(r)) for r in found)
    return table(["logical_id", "kind", "version", "valid_from", "summary"], rows, "No records.")


def _version_lines(versions: Iterable[Record]) -> Iterator[str]:
    rows = ((r.version, r.change_reason, r.valid_from, r.valid_to, _summary(r)) for r in versions)
    return table(["version", "reason", "valid_from", "valid_to", "summary"], rows, UNKNOWN_ID)


def _summary(record: Record) -> str:
    if isinstance(record, DocumentRecord):
        text = ": ".join(filter(None, [record.source_path, record.title]))
    elif isinstance(record, EdgeRecord):
        text = f"{record.from_id} -{record.relation}-> {record.to_id}"
    else:
        text = as_json(record.properties if isinstance(record, NodeRecord) else record.fields)
    return text if len(text) <= SUMMARY_WIDTH else f"{text[: SUMMARY_WIDTH - 3]}..."


def _change_lines(changes: list[Change]) -> Iterator[str]:
    if not changes:
        yield "No differences."
    for change in changes:
        yield f"{change.change} {change.kind} {cell(change.logical_id)}"
        for name, field in change.fields.items():
            values = f"{as_json(field.before)} -> {as_json(field.after)}"
            yield f"  {cell(name)}: {'empty, in one version only' if values == 'null -> null' else values}"
        if change.patch:
            yield change.patch
