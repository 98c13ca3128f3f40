"""A record's access list, from its own values and its source's settings. Whatever is unclear fails closed."""

import json
import re
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice

from rag_assets.config.sources import Source
from rag_assets.errors import InputError
from rag_assets.formats.tables.columns import fold
from rag_assets.formats.tables.values import as_text, clean_text
from rag_assets.parsed import Json
from rag_assets.pipeline.progress import StageProgress
from rag_assets.pipeline.recipes import access_recipe
from rag_assets.pipeline.run import Run
from rag_assets.store.queries import access_lists

# How alike a key must be to `access_from` to count as a misspelling of it.
NEAR_MISS = 0.8
PAGE_RECORDS = 20_000


def access_list(source: Source, values: Json) -> list[str] | None:
    """None means that the whole tenant may see the record."""
    default = None if source.access is None else _tidied(source.access)
    if not source.access_from:
        return default
    wanted, is_table = fold(source.access_from), source.kind == "table"
    named = [value for name, value in values.items() if fold(name) == wanted]
    if len(named) > 1:
        raise InputError(f"It has `{source.access_from}` twice, in different letter case. Keep one.")
    if named and (named[0] is not None and named[0] != ""):
        return _tidied(_principals(named[0], source.access_from))
    if named and is_table:
        return default
    if named:
        raise InputError(f"Its `{source.access_from}` is blank. List who may read it, or remove the key.")
    if is_table:
        raise InputError(f"There is no column {source.access_from!r}. Restore it, or correct `access_from`.")
    if near := get_close_matches(wanted, list(map(fold, values)), 1, NEAR_MISS):
        raise InputError(
            f"It has `{near[0]}`, which looks like a misspelling of `{source.access_from}`, so it was not "
            f"published. Correct the key, or add `{source.access_from}` beside it."
        )
    return default


def follow_access_settings(run: Run, source: Source, kinds: list[str], lists: StageProgress) -> None:
    """New settings apply at once, from the stored values: also to closed records, and if the source is down."""
    last, recipe = lists.of(source.name), access_recipe(source)
    if recipe == (last.recipe if last else ""):
        return
    with run.db.transaction():
        records = access_lists.values_of_latest_versions(
            run.db, source=source.name, kinds=kinds, with_values=bool(source.access_from)
        )
        while page := list(islice(records, PAGE_RECORDS)):
            found = {record.logical_id: _list_or_nobody(source, record.values) for record in page}
            access_lists.replace_access_lists(run.db, lists=found)
        _follow_in_waiting_changes(run, source)
        lists.save(source.name, 0, recipe)


def list_after_failure(source: Source, values: Json | None) -> list[str] | None:
    """For an entry that did not load. An empty list hides its record only if that was open to all.

    With no `values`, or with transforms that might have changed them, the list is unknown.
    """
    if values is None:
        return [] if source.access_from else None
    found = _list_or_nobody(source, values)
    return [] if found and getattr(source, "transforms", None) else found


def _follow_in_waiting_changes(run: Run, source: Source) -> None:
    """A waiting change has its record's latest list."""
    changes = access_lists.values_of_waiting_changes(run.db, source=source.name)
    while page := [
        (change, _list_or_nobody(source, change.values)) for change in islice(changes, PAGE_RECORDS)
    ]:
        by_key = {f"{change.kind}:{change.natural_key}": found for change, found in page}
        access_lists.replace_lists_of_waiting_changes(run.db, source=source.name, lists=by_key)
        by_id = {change.logical_id: found for change, found in page if change.logical_id}
        access_lists.replace_access_lists(run.db, lists=by_id)


def _list_or_nobody(source: Source, values: Json) -> list[str] | None:
    try:
        return access_list(source, values)
    except InputError:
        return []


def _principals(value: object, key: str) -> list[str]:
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, str):
        # Also as YAML and Postgres write a list in one cell: [hr, staff] and {hr,staff}.
        return [part.strip().strip("\"'") for part in re.split(r"[,;|\n]", value.strip().strip("[]{}"))]
    parts = value if isinstance(value, list) else [value]
    if any(type(part) not in (str, int) for part in parts):
        raise InputError(f"Its `{key}` is not a list of names, like [hr, staff].")
    return list(map(as_text, parts))


def _tidied(principals: list[str]) -> list[str]:
    return sorted({clean_text(principal).strip() for principal in principals} - {""})
