"""The commands that read history."""

from argparse import Namespace
from collections.abc import Iterable, Iterator

from rag_assets.cli.output import cell, show, table, warn
from rag_assets.cli.viewing import open_viewer
from rag_assets.exports.layout import as_json
from rag_assets.models import Change, DocumentRecord, EdgeRecord, NodeRecord, Record

SUMMARY_WIDTH = 100
UNKNOWN_ID = "No record has that logical id. `rag-assets records` lists them."


def records(arguments: Namespace) -> None:
    with open_viewer(arguments) as kb:
        found = kb.iter_records(
            arguments.tenant, kind=arguments.kind, as_of=arguments.as_of, known_at=arguments.known_at
        )
        show(arguments, found, _record_lines)


def history(arguments: Namespace) -> None:
    with open_viewer(arguments) as kb:
        versions = kb.history(arguments.logical_id, arguments.tenant, containing=arguments.containing)
        exists = versions or kb.history(arguments.logical_id, arguments.tenant, limit=1)
    rows = ((r.version, r.change_reason, r.valid_from, r.valid_to, _summary(r)) for r in versions)
    if_empty = "No version holds that text." if exists else UNKNOWN_ID
    show(
        arguments,
        versions,
        lambda _: table(["version", "reason", "valid_from", "valid_to", "summary"], rows, if_empty),
    )


def changes(arguments: Namespace) -> None:
    with open_viewer(arguments) as kb:
        events = kb.changes(arguments.tenant, after=arguments.after, limit=arguments.limit)
    rows = ((e.sequence, e.change, e.kind, e.logical_id, e.version) for e in events)
    show(
        arguments,
        events,
        lambda _: table(["sequence", "change", "kind", "logical_id", "version"], rows, "No changes."),
    )


def diff(arguments: Namespace) -> None:
    with open_viewer(arguments) as kb:
        changes = kb.diff(arguments.logical_id, arguments.tenant, start=arguments.start, end=arguments.end)
        if arguments.logical_id and not changes and not kb.history(arguments.logical_id, arguments.tenant):
            warn(UNKNOWN_ID)
    show(arguments, changes, _change_lines)


def neighbors(arguments: Namespace) -> None:
    with open_viewer(arguments) as kb:
        found = kb.neighbors(
            arguments.logical_id,
            arguments.tenant,
            depth=arguments.depth,
            direction=arguments.direction,
            relation=arguments.relation,
            as_of=arguments.as_of,
            known_at=arguments.known_at,
            limit=arguments.limit,
        )
    rows = ((n.depth, n.logical_id, n.relation, n.direction, n.via, n.title) for n in found)
    show(
        arguments,
        found,
        lambda _: table(
            ["depth", "logical_id", "relation", "direction", "via", "title"],
            rows,
            "No edge matches. Ids and relations are case-sensitive.",
        ),
    )


def lineage(arguments: Namespace) -> None:
    with open_viewer(arguments) as kb:
        found = kb.lineage(arguments.chunk_id, arguments.tenant)
    show(arguments, found, lambda _: (f"{name:<16} {cell(value)}" for name, value in found))


def export(arguments: Namespace) -> None:
    with open_viewer(arguments) as kb:
        exported = kb.export(
            arguments.tenant,
            kind=arguments.kind,
            to=arguments.to,
            as_of=arguments.as_of,
            all_versions=arguments.all_versions,
            format=arguments.format,
        )
    show(arguments, exported, lambda _: [f"Rows written to {arguments.to}: {exported.rows:,}"])


def _record_lines(found: Iterable[Record]) -> Iterator[str]:
    rows = ((r.logical_id, r.kind, r.version, r.valid_from, _summary(r)) for r in found)
    return table(["logical_id", "kind", "version", "valid_from", "summary"], rows, "No records.")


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
