"""The commands that check a knowledge base, and those that remove from it."""

from argparse import Namespace
from collections.abc import Callable, Iterator

from rag_assets.api import KnowledgeBase
from rag_assets.cli.output import cell, show, table
from rag_assets.cli.syncing import FAILURES_SHOWN, failure_lines, note_lines
from rag_assets.cli.viewing import open_viewer
from rag_assets.errors import UsageError
from rag_assets.models import Removed, Status


def status(arguments: Namespace) -> int:
    if arguments.check and arguments.principal:
        raise UsageError(
            "A viewer is not shown every failure, so --check would miss some. Leave out --principal."
        )
    with open_viewer(arguments) as kb:
        found = kb.status(arguments.tenant)
    show(arguments, found, _status_lines)
    return int(arguments.check and any(tenant.failures for tenant in found.tenants.values()))


def verify(arguments: Namespace) -> int:
    with open_viewer(arguments) as kb:
        verification = kb.verify(arguments.tenant)
    rows = [(found.tenant, found.check, found.logical_id, found.problem) for found in verification.violations]
    show(
        arguments,
        verification,
        lambda _: table(["tenant", "check", "record", "problem"], rows, "No violations."),
    )
    return int(bool(rows))


def erase(arguments: Namespace) -> None:
    name, tenant, dry_run = arguments.logical_id, arguments.tenant, arguments.dry_run
    options = {"suppress": arguments.suppress, "lift": arguments.lift, "dry_run": dry_run}
    if not arguments.lift:
        return _remove(arguments, lambda kb: kb.erase(name, tenant, **options), dry_run)
    with KnowledgeBase.from_config(arguments.config) as kb:
        line = f"{'Would lift' if dry_run else 'Lifted'} the suppression of {cell(name)}."
        return show(arguments, kb.erase(name, tenant, **options), lambda _: [line])


def prune(arguments: Namespace) -> None:
    dry_run = arguments.dry_run
    _remove(
        arguments, lambda kb: kb.prune(arguments.tenant, before=arguments.before, dry_run=dry_run), dry_run
    )


def remove(arguments: Namespace) -> None:
    _remove(arguments, lambda kb: kb.remove(arguments.tenant, source=arguments.source))


def _remove(arguments: Namespace, removal: Callable[[KnowledgeBase], Removed], dry_run: bool = False) -> None:
    if not (arguments.yes or dry_run):
        raise UsageError("This removes history for good. Pass --yes to go ahead.")
    with KnowledgeBase.from_config(arguments.config) as kb:
        removed = removal(kb)
    verb = "Would remove" if dry_run else "Removed"
    show(arguments, removed, lambda _: [f"{verb} {name}: {count:,}" for name, count in removed])


def _status_lines(status: Status) -> Iterator[str]:
    rows = [
        (name, _counts(t.records), _counts(t.chunks), t.last_sync, f"{t.lag_seconds:.0f} s")
        for name, t in status.tenants.items()
    ]
    yield from table(["tenant", "records", "chunks", "last sync", "lag"], rows, "There are no tenants.")
    for name, tenant in status.tenants.items():
        yield from failure_lines(name, tenant.failures)
        yield from note_lines(name, tenant)
        if tenant.suppressions:
            yield f"Suppressed in {name}: {tenant.suppressions:,}. `erase ID --lift` lets one load again."
        for change in (waiting := tenant.waiting[:FAILURES_SHOWN]):
            yield f"Waiting in {name}: {cell(change.logical_id)} takes effect at {change.valid_from.isoformat()}."
        if tenant.waiting_changes > len(waiting):
            yield f"{tenant.waiting_changes - len(waiting):,} more changes are waiting in {name}."


def _counts(counts: dict[str, int]) -> str | None:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items())) or None
