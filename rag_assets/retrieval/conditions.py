"""Reads `--where`, as the command line and URLs spell it."""

from rag_assets.errors import UsageError


def parse_conditions(given: list[str]) -> dict[str, list[str]]:
    conditions: dict[str, list[str]] = {}
    for condition in given:
        key, equals, value = condition.partition("=")
        if not (key.strip() and equals):
            raise UsageError(f"--where {condition!r} is not a condition. Write it like audience=staff.")
        conditions.setdefault(key.strip(), []).append(value.strip())
    return conditions
