"""A recipe names the code and settings behind a result. When it changes, exactly that result is redone."""

from collections.abc import Callable

from rag_assets import chunking
from rag_assets.config.settings import Project, Tenant
from rag_assets.config.sources import Source
from rag_assets.digests import digest
from rag_assets.formats import documents, graphs, tables

READERS: dict[str, Callable[[str], str | None]] = {
    "table": tables.reader_for,
    "graph": graphs.reader_for,
}
_WHEN = {"poll_interval", "settle"}
_WHERE = {"path", "url", "storage_options", "include", "exclude"}


def reader_of(source: Source) -> Callable[[str], str | None]:
    if source.kind == "documents":
        return lambda name: documents.parser_for(name, source)
    return READERS[source.kind]


def source_recipe(project: Project, source: Source) -> str:
    return digest(source.model_dump(mode="json", exclude=_WHEN), project.limits.model_dump())


def reading_recipe(project: Project, source: Source) -> str:
    """The same wherever a file is kept, so that moving a project reads nothing again."""
    settings = source.model_dump(mode="json", exclude=_WHEN | _WHERE, exclude_defaults=True)
    return digest(settings, project.limits.model_dump(exclude_defaults=True))


def chunking_recipes(project: Project, tenant: Tenant) -> dict[str, str]:
    """By source. Empty for one whose records are not searchable."""
    embedding = project.embedding
    tokens = embedding.model if embedding.provider == "local" else "estimated"
    chunker = f"sections/{chunking.VERSION} max_tokens={project.chunking.max_tokens} tokens={tokens}"
    recipes = {}
    for source in tenant.sources:
        template = getattr(source, "template", None)
        recipe = f"{chunker} template={digest(template)[:12]}" if template else chunker
        recipes[source.name] = recipe if getattr(source, "embed", True) else ""
    return recipes


def tenant_recipe(project: Project, tenant: Tenant) -> str:
    return digest(project.embedding.identity, tenant.language, chunking_recipes(project, tenant))
