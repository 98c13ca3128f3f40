"""The Python API. Each method is a command of the same name."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self
from uuid import UUID

from rag_assets.config.settings import Tenant
from rag_assets.config.tenants import BrokenTenant
from rag_assets.deployment import Deployment
from rag_assets.errors import DatabaseError, UsageError
from rag_assets.models import (
    Change,
    Direction,
    Evaluation,
    Exported,
    Hit,
    Kind,
    Lineage,
    Mode,
    Neighbor,
    Record,
    Removed,
    Status,
    SyncReport,
    Verification,
)
from rag_assets.pipeline import erasure
from rag_assets.pipeline.locks import tenant_lock
from rag_assets.pipeline.run import Options
from rag_assets.pipeline.sync import rehearse, sync_tenant
from rag_assets.pipeline.tenants import for_each_tenant
from rag_assets.retrieval import health, history
from rag_assets.retrieval.diff import changes_between
from rag_assets.retrieval.directory import Directory, TenantName
from rag_assets.retrieval.evaluation import evaluate
from rag_assets.retrieval.export import export
from rag_assets.retrieval.graph import walk
from rag_assets.retrieval.reader import as_text
from rag_assets.retrieval.search import MODEL_CHANGED, Question, Searcher
from rag_assets.store.database import Database
from rag_assets.store.pool import Pool
from rag_assets.times import Time, parse_time

POOL_SIZE = 10


class KnowledgeBase:
    """Made by `from_config` or `connect`. Safe across threads.

    `tenant` is a name or an id. With a configuration that has only one tenant, it may be left out.
    """

    def __init__(self, deployment: Deployment | None, pool: Pool) -> None:
        self._deployment = deployment
        self._pool = pool
        self._directory = Directory(deployment, pool)
        self._reader = self._directory.reader
        self._searcher = Searcher()

    @classmethod
    def from_config(cls, path: str | os.PathLike[str] | None = None) -> Self:
        """With no path: `RAG_ASSETS_CONFIG`, or else `rag_assets.yaml` in the working directory."""
        deployment = Deployment(path)
        return cls(deployment, Pool(deployment.database_url, POOL_SIZE, deployment.project.auto_migrate))

    @classmethod
    def connect(cls, url: str, *, pool_size: int = POOL_SIZE) -> Self:
        """For reading only, as a role given to `db grant-reader`. The model is taken from the database."""
        pool = Pool(lambda: url, pool_size, may_migrate=False)
        pool.open()
        return cls(None, pool)

    def close(self) -> None:
        self._searcher.close()
        self._pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def sync(
        self,
        tenant: str | None = None,
        *,
        at: Time | None = None,
        allow_mass_delete: bool = False,
        dry_run: bool = False,
        full: bool = False,
    ) -> SyncReport:
        """Runs the stages in this process, for one tenant or all. Failures are in the report."""
        deployment = self._configured()
        options = Options(
            None if at is None else parse_time(at), allow_mass_delete, "full" if full else "now"
        )
        sync = partial(rehearse if dry_run else sync_tenant, deployment, options=options)
        return for_each_tenant(deployment, tenant, sync)

    def search(
        self,
        query: str,
        tenant: TenantName = None,
        *,
        mode: Mode = "hybrid",
        k: int = 8,
        as_of: Time | None = None,
        tags: Sequence[str] = (),
        sources: Sequence[str] = (),
        where: Mapping[str, Any] | None = None,
        expand: bool = False,
    ) -> list[Hit]:
        """A hit has all of `tags`, comes from any of `sources`, and matches every key of `where`."""
        question = Question(query, mode, k, as_of, tags, sources, where, expand)
        try:
            return self._searcher.search(self._reader(tenant), question)
        except DatabaseError as error:
            if error.code != MODEL_CHANGED:
                raise
        return self._searcher.search(self._reader(tenant), question)

    def records(
        self, tenant: TenantName = None, *, kind: Kind | None = None, as_of: Time | None = None
    ) -> list[Record]:
        return list(self.iter_records(tenant, kind=kind, as_of=as_of))

    def iter_records(
        self, tenant: TenantName = None, *, kind: Kind | None = None, as_of: Time | None = None
    ) -> Iterator[Record]:
        """The same, one at a time. It holds a connection until it is exhausted or closed."""
        reader = self._reader(tenant)
        with reader.transaction() as db:
            yield from history.records_at(db, kind, reader.moment(as_of))

    def history(self, logical_id: str, tenant: TenantName = None) -> list[Record]:
        with self._reader(tenant).transaction() as db:
            return history.versions_of(db, as_text(logical_id))

    def diff(
        self,
        logical_id: str | None = None,
        tenant: TenantName = None,
        *,
        start: Time,
        end: Time | None = None,
    ) -> list[Change]:
        reader = self._reader(tenant)
        with reader.transaction() as db:
            name = logical_id and as_text(logical_id)
            return list(changes_between(db, reader.moment(start), reader.moment(end), name))

    def neighbors(
        self,
        logical_id: str,
        tenant: TenantName = None,
        *,
        depth: int = 1,
        direction: Direction = "both",
        relation: str | None = None,
        as_of: Time | None = None,
    ) -> list[Neighbor]:
        reader = self._reader(tenant)
        with reader.transaction(one_snapshot=True) as db:
            return walk(db, as_text(logical_id), reader.moment(as_of), depth, direction, relation)

    def lineage(self, chunk_id: UUID | str, tenant: TenantName = None) -> Lineage:
        with self._reader(tenant).transaction() as db:
            return history.lineage(db, chunk_id)

    def export(
        self,
        tenant: TenantName = None,
        *,
        kind: str,
        to: str | os.PathLike[str],
        as_of: Time | None = None,
        all_versions: bool = False,
    ) -> Exported:
        """The kind "graph" writes a folder in Neo4j's import format."""
        if all_versions and as_of is not None:
            raise UsageError("Ask either for one time or for all versions.")
        reader = self._reader(tenant)
        with reader.transaction(one_snapshot=True) as db:
            return Exported(rows=export(db, kind, Path(to), None if all_versions else reader.moment(as_of)))

    def eval(
        self,
        queries: str | os.PathLike[str],
        tenant: TenantName = None,
        *,
        modes: Sequence[Mode] = ("lexical", "vector", "hybrid"),
        k: int = 10,
    ) -> Evaluation:
        reader = self._reader(tenant)
        with reader.transaction(one_snapshot=True) as db:
            records = db.all("names_of_searchable_records")

        def search(query: str, mode: Mode, hits: int) -> list[Hit]:
            return self._searcher.search(reader, Question(query, mode, hits, may_degrade=False))

        return evaluate(Path(queries), search, records, modes, k)

    def status(self, tenant: TenantName = None) -> Status:
        return Status(tenants={entry.name: health.status(entry) for entry in self._directory.entries(tenant)})

    def verify(self, tenant: TenantName = None) -> Verification:
        entries = self._directory.entries(tenant)
        return Verification(violations=[found for entry in entries for found in health.violations(entry)])

    def erase(self, logical_id: str, tenant: TenantName = None, *, suppress: bool = False) -> Removed:
        (entry,) = self._directory.entries(self._reader(tenant).tenant_id)
        sources = (
            [source.name for source in entry.settings.sources] if isinstance(entry.settings, Tenant) else []
        )
        with self._writer(tenant) as db:
            unknown = isinstance(entry.settings, BrokenTenant)
            return erasure.erase(db, as_text(logical_id), suppress, None if unknown else sources)

    def prune(self, tenant: TenantName = None, *, before: Time) -> Removed:
        with self._writer(tenant) as db:
            return erasure.prune(db, parse_time(before), self._configured().project.embedding.identity)

    def remove(self, tenant: str | UUID, *, source: str | None = None) -> Removed:
        """Everything stored for a tenant, or for one of its sources. If still configured, it loads anew."""
        with self._writer(tenant) as db:
            return erasure.remove_tenant(db) if source is None else erasure.remove_source(db, source)

    def _configured(self) -> Deployment:
        if self._deployment is None:
            raise UsageError("`KnowledgeBase.connect` only reads. Use `KnowledgeBase.from_config` to write.")
        return self._deployment

    @contextmanager
    def _writer(self, tenant: TenantName) -> Iterator[Database]:
        with self._configured().connect() as connection:
            db = connection.for_tenant(self._reader(tenant).tenant_id)
            with tenant_lock(db):
                yield db
