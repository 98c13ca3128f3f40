"""Everything that a code location needs."""

import os
from collections.abc import Sequence
from functools import partial

import dagster as dg

from rag_assets.config.loading import find_config
from rag_assets.orchestration.assets import build_assets, build_job
from rag_assets.orchestration.names import Names
from rag_assets.orchestration.runs import open_tagged_run
from rag_assets.orchestration.schedule import build_schedule
from rag_assets.orchestration.sensor import build_sensor
from rag_assets.orchestration.webhook import build_failure_sensor


def build_definitions(
    config_path: str | os.PathLike[str] | None = None, key_prefix: str | Sequence[str] | None = None
) -> dg.Definitions:
    """It brings no resource or executor, so `Definitions.merge` joins it to any others.

    Nothing connects to a database until a sensor ticks or a run starts.
    """
    path, names = find_config(config_path), Names(key_prefix)
    assets = build_assets(names, partial(open_tagged_run, path, names))
    job = build_job(names, assets)
    return dg.Definitions(
        assets=[assets],
        jobs=[job],
        sensors=[build_sensor(path, names, job), build_failure_sensor(path, names)],
        schedules=[build_schedule(path, names, job)],
    )
