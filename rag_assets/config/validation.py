"""Turns what the file says into settings, or into one message that says what is wrong."""

import os
import re
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from rag_assets.config import settings, sources, targets
from rag_assets.config.base import Settings
from rag_assets.config.embedding import Embedding
from rag_assets.config.rerank import Rerank
from rag_assets.errors import UsageError

S = TypeVar("S", bound=Settings)
VARIABLE = re.compile(r"\$(\$?)\{([^{}]*)\}")
# The settings found under each key. A source's kind appears in an error's location as if it were a key.
SECTIONS: dict[object, type[Settings]] = {
    "embedding": Embedding,
    "rerank": Rerank,
    "chunking": settings.Chunking,
    "limits": settings.Limits,
    "tenants_from": settings.TenantsFrom,
    "transforms": sources.Hook,
    "edges": sources.ColumnEdge,
    "documents": sources.DocumentSource,
    "table": sources.TableSource,
    "graph": sources.GraphSource,
    "qdrant": targets.QdrantTarget,
    "neo4j": targets.Neo4jTarget,
    "function": targets.FunctionTarget,
}
COMPLAINTS = {
    "missing": "is required",
    "too_short": "may not be empty",
    "string_too_short": "may not be empty",
    "string_type": "must be text. Put it in quotes",
    "list_type": "must be a list, with `- ` before each item",
    "dict_type": "must be a mapping, with `name: value` on each line",
    "model_type": "must be a mapping, with `name: value` on each line",
}


class UnsetVariable(UsageError):
    pass


def map_strings(value: Any, change: Callable[[str, str], str], key: str = "") -> Any:
    """A copy with `change(text, its key)` in the place of every string."""
    if isinstance(value, dict):
        return {name: map_strings(item, change, name) for name, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, change, key) for item in value]
    return change(value, key) if isinstance(value, str) else value


def expand_variables(value: Any) -> Any:
    def lookup(match: re.Match[str]) -> str:
        escaped, name = match.groups()
        if escaped:
            return match[0][1:]
        if not name.isidentifier():
            raise UsageError("A `${…}` may hold only a variable's name: there are no defaults.")
        # An empty variable would turn "${ROOT}/docs" into another folder.
        if not os.environ.get(name):
            raise UnsetVariable(f"The environment variable {name} is not set. Set it, or edit the setting.")
        return os.environ[name]

    return map_strings(value, lambda text, _: VARIABLE.sub(lookup, text))


def validate(model: type[S], given: dict[str, Any], prefix: str = "") -> S:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise UsageError(" ".join(_describe(model, problem, prefix) for problem in problems[:5])) from None


def _describe(model: type[Settings], problem: ErrorDetails, prefix: str) -> str:
    location = [step for step in problem["loc"] if step != "[key]"]
    steps = [f"[{step}]" if isinstance(step, int) else f".{step}" for step in location]
    if location[:1] == ["sources"]:
        del steps[2:3]
    place = (prefix + "".join(steps)).lstrip(".")
    if problem["type"] == "extra_forbidden":
        section = next((SECTIONS[step] for step in reversed(location[:-1]) if step in SECTIONS), model)
        return f"{place} is an unknown key. {_suggestion(str(location[-1]).lower(), section)}"
    if problem["type"].startswith("union_tag"):
        return f"{place} needs a `kind`: documents, table or graph."
    if problem["type"] in COMPLAINTS:
        return f"{place} {COMPLAINTS[problem['type']]}."
    return f"{place}: {problem['msg'].removeprefix('Value error, ')}."


def _suggestion(key: str, section: type[Settings]) -> str:
    from difflib import get_close_matches

    keys = {name for variant in [section, *section.__subclasses__()] for name in variant.model_fields}
    (nearest,) = get_close_matches(key, keys, n=1, cutoff=0)
    homes = [name for name, other in SECTIONS.items() if key in other.model_fields and other is not section]
    elsewhere = f" `{key}` itself is a setting of `{homes[0]}`." if homes and key != nearest else ""
    return f"The nearest valid key is `{nearest}`.{elsewhere}"
