"""The Dagster code location, for the file in `RAG_ASSETS_CONFIG` or else `./rag_assets.yaml`."""

import dagster as dg

from rag_assets.orchestration.location import build_definitions

defs = dg.Definitions.merge(build_definitions(), dg.Definitions(executor=dg.in_process_executor))
