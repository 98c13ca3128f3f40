"""Loads a git repository's history into an empty tenant, with commit times as valid time."""

import logging
from dataclasses import replace
from functools import partial
from typing import Literal

from rag_assets.config.settings import Tenant
from rag_assets.connectors.stores import is_local
from rag_assets.connectors.stores.git import Commit, Repository, Snapshot
from rag_assets.deployment import Deployment
from rag_assets.errors import RagAssetsError, UsageError
from rag_assets.models import TenantReport
from rag_assets.pipeline.run import INSTANT, Options, Run
from rag_assets.pipeline.stages import RECORD_KINDS, run_stage
from rag_assets.pipeline.sync import execute_directly, open_run, report

log = logging.getLogger(__name__)
Every = Literal["commit", "day", "month"]
PERIODS = {"day": "%Y-%m-%d", "month": "%Y-%m"}


def replay(
    deployment: Deployment, tenant: Tenant, names: list[str], every: Every, options: Options
) -> TenantReport:
    sources = [source for source in tenant.sources if source.name in names and is_local(source)]
    if unknown := set(names) - {source.name for source in sources}:
        raise UsageError(f"{tenant.name} has no source named {min(unknown)!r} with a local `path`.")
    repository = Repository(sources)
    commits = repository.commits()
    if not commits:
        raise RagAssetsError(f"No commit touches {sources[0].path}, so there is nothing to replay.")
    if repository.is_shallow():
        log.warning(
            "The clone is shallow, so the history starts late. For all of it, run `git fetch --unshallow`."
        )

    options = replace(options, allow_mass_delete=True, replaying=True)
    with open_run(deployment, tenant.model_copy(update={"sources": sources}), options) as run:
        remaining = _thinned(_after_last_replayed(run, commits), every)
        for done, commit in enumerate(remaining):
            options.progress("Replaying", done, len(remaining))
            run.open_store = partial(Snapshot, repository=repository, commit=commit)
            known = run.failures()
            _merge_commit(run, commit)
            for failure in run.failures():
                if failure not in known:
                    log.warning(
                        "From commit %.8s, %s/%s: %s", commit.id, failure.source, failure.path, failure.reason
                    )
        # Every version is chunked in order, so once at the end does for all the commits.
        run.stages_done = {"raw_sources", *RECORD_KINDS}
        execute_directly(run)
        run.db.run("save_replay_position", commit=None)
        return report(run)


def _after_last_replayed(run: Run, commits: list[Commit]) -> list[Commit]:
    state = run.db.one("tenant_state")
    if state.replayed_commit is None and state.changed_at:
        raise RagAssetsError(
            f"{run.tenant.name} already has records, and history cannot be put before them. "
            "Replay into a new tenant, or `remove` this one first."
        )
    if not state.replayed_commit:
        run.db.run("save_replay_position", commit="")
        return commits
    ids = [commit.id for commit in commits]
    if state.replayed_commit not in ids:
        raise RagAssetsError(
            "The history was rewritten since the replay began. `remove` the tenant and start again."
        )
    return commits[ids.index(state.replayed_commit) + 1 :]


def _thinned(commits: list[Commit], every: Every) -> list[Commit]:
    """The last commit of each period."""
    if every == "commit":
        return commits
    periods = [commit.time.strftime(PERIODS[every]) for commit in commits]
    return [commit for n, commit in enumerate(commits) if periods[n] not in periods[n + 1 : n + 2]]


def _merge_commit(run: Run, commit: Commit) -> None:
    state = run.db.one("tenant_state")
    # Commit times can repeat, run backwards or lie ahead. Valid time cannot.
    run.at = min(commit.time, state.now)
    if state.changed_at:
        run.at = max(run.at, state.changed_at + INSTANT)
    run.stages_done.clear()
    with run.db.transaction():
        for asset in ("raw_sources", *RECORD_KINDS):
            run_stage(run, asset)
        run.db.run("save_replay_position", commit=commit.id)
