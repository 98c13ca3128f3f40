"""The stages in the order in which they run, under the names of the assets that they make."""

from rag_assets.pipeline.stage import Stage
from rag_assets.registry import Registry

STAGES = Registry[Stage](
    "stage",
    __name__,
    {
        "raw_sources": "raw_sources:STAGE",
        "document_records": "document_records:STAGE",
        "structured_records": "structured_records:STAGE",
        "graph_nodes": "graph_nodes:STAGE",
        "graph_edges": "graph_edges:STAGE",
        "chunks": "chunks:STAGE",
        "embeddings": "embeddings:STAGE",
        "served_model": "served_model:STAGE",
        "served_chunks": "served_chunks:STAGE",
        "search_index": "search_index:STAGE",
    },
)
