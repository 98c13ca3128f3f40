"""The first stage: record what each source holds now, and whether that leaves work outstanding."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from datetime import timedelta
from functools import partial
from typing import Any

from rag_assets.config.sources import Source, TableSource
from rag_assets.connectors.stores import is_local
from rag_assets.errors import InputError, SourceUnavailable
from rag_assets.models import Failure
from rag_assets.pipeline.observing import UNKNOWN, File, Observation, observe_files, observe_query
from rag_assets.pipeline.recipes import source_recipe, tenant_recipe
from rag_assets.pipeline.run import Run

log = logging.getLogger(__name__)
LEAST_PATIENCE = 0.5
Observer = Callable[[Callable[[], bool]], Observation]


def scan_sources(run: Run, patience: float | None = None) -> None:
    """Sources that take longer than `patience` seconds in all are left for a run to look at."""
    started = time.monotonic()
    recipe = tenant_recipe(run.project, run.tenant)
    if run.db.one("tenant_state").recipe != recipe:
        with run.db.transaction():
            run.db.run("save_recipe", recipe=recipe)
            run.db.run("mark_outstanding")
    states = run.source_states()
    problems = {failure.source: failure.reason for failure in run.failures("scan")}
    for source in run.tenant.sources:
        state = states.get(source.name)
        if state is None or (state.kind != source.kind and not state.merged_at):
            state = run.db.one("register_source", source=source.name, kind=source.kind)
        left = patience and max(LEAST_PATIENCE, started + patience - time.monotonic())
        _scan(run, source, state, problems.get(source.name), left)


def record_outage(run: Run, source: Source, problem: str) -> None:
    """For a source that fails while it is being read. The next scan looks at it again."""
    with run.db.transaction():
        recipe = source_recipe(run.project, source)
        run.db.run("save_observation", source=source.name, observed=None, recipe=recipe, marker=None)
        run.replace_failures("scan", source.name, [Failure(source=source.name, reason=problem)])


def _scan(run: Run, source: Source, state: Any, old_problem: str | None, patience: float | None) -> None:
    recipe = source_recipe(run.project, source)
    reconfigured = state.recipe != recipe
    left_for_us = state.observed == UNKNOWN and source.path and patience is None
    if run.options.scan == "poll" and not (reconfigured or left_for_us or _poll_is_due(source, state)):
        return

    known = {row.path: File(*row) for row in run.db.all("files", source=source.name)}
    observer: Observer = partial(observe_files, run, source, known)
    if isinstance(source, TableSource) and source.url:
        observer = partial(observe_query, run, source, state, reconfigured)
    if state.kind == source.kind:
        seen = _observe(observer, patience)
    else:
        seen = Observation(None, problem=f"It was a {state.kind} source. Give the new one another name.")

    files = known if seen.files is None else seen.files
    touched = [file for path, file in files.items() if file != known.get(path)]
    gone = list(known.keys() - files.keys())
    changed = reconfigured or seen.checksum != state.observed or seen.problem != old_problem
    if seen.files == {} and run.options.scan != "poll" and not run.options.replaying:
        log.warning(
            "%s/%s has no file of a kind that it reads. Check its `path`, `kind` and `include`.",
            run.tenant.name,
            source.name,
        )
    run.tallies["raw_sources"].counts.update(files=len(files))
    if not (changed or touched or gone or _poll_interval(source)):
        return
    with run.db.transaction():
        if touched or gone:
            columns = {name: [getattr(file, name) for file in touched] for name in File._fields}
            run.db.run("save_files", source=source.name, gone=gone, **columns)
        run.db.run(
            "save_observation", source=source.name, observed=seen.checksum, recipe=recipe, marker=seen.marker
        )
        if changed:
            failures = [Failure(source=source.name, reason=seen.problem)] if seen.problem else []
            run.replace_failures("scan", source.name, failures)
        # An outage whose wording varies is still the same outage.
        if changed and (reconfigured or seen.checksum or state.observed):
            run.db.run("mark_outstanding")


def _poll_interval(source: Source) -> timedelta:
    if source.poll_interval is not None:
        return source.poll_interval
    return timedelta(minutes=0 if is_local(source) else 1 if source.path else 15)


def _poll_is_due(source: Source, state: Any) -> bool:
    return state.since_poll is None or state.since_poll >= _poll_interval(source)


def _observe(observer: Observer, patience: float | None) -> Observation:
    try:
        return observer(lambda: True) if patience is None else _within(patience, observer)
    except (InputError, SourceUnavailable) as error:
        return Observation(None, problem=str(error))


def _within(seconds: float, observer: Observer) -> Observation:
    """In a thread, because a dead mount or a slow query never comes back to ask whether to carry on."""
    result: Future[Observation] = Future()
    abandoned = threading.Event()

    def observe() -> None:
        try:
            result.set_result(observer(lambda: not abandoned.is_set()))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=observe, daemon=True).start()
    try:
        return result.result(seconds)
    except TimeoutError:
        abandoned.set()
        return Observation(UNKNOWN)
