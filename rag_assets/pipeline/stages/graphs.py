"""Graph sources. A source's nodes and edges change in one transaction, so no reader sees half a graph."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from rag_assets.config.sources import GraphSource
from rag_assets.digests import canonical_json
from rag_assets.errors import SourceUnavailable
from rag_assets.formats.graphs import read_graph
from rag_assets.parsed import BadElement, Edge, Json, Node
from rag_assets.pipeline.merge import LONGEST_ID, Merge, Staged, kept, labelling, sources_to_merge, staged
from rag_assets.pipeline.run import Run
from rag_assets.pipeline.stages.scan import record_outage
from rag_assets.pipeline.whole_sources import stage_files


def sync_graphs(run: Run) -> None:
    for source, _ in sources_to_merge(run, "graph"):
        try:
            with run.db.transaction():
                merge = Merge(run, source, ["node", "edge"])
                settled = stage_files(merge, partial(_staged_elements, merge, source))
                merge.apply(run.at)
                merge.save_receipt(merged=settled)
        except SourceUnavailable as error:
            record_outage(run, source, str(error))


def staged_edge(edge: Edge, labels: Json) -> Staged:
    body = {"from_id": edge.from_id, "relation": edge.relation, "to_id": edge.to_id}
    wanted_id = edge.id or "_".join(body.values())
    body_with_properties = {**body, "properties": edge.properties, **labels}
    return staged("edge", _key(edge), wanted_id, body_with_properties, edge.line, given=bool(edge.id))


def _staged_elements(merge: Merge, source: GraphSource, path: Path, name: str) -> Iterator[Staged]:
    labels = labelling(source)
    for element in read_graph(path, name, source, merge.run.project.limits):
        if isinstance(element, BadElement):
            merge.fail(name, element.reason, element.line)
            if element.partial:
                yield kept("node" if isinstance(element.partial, Node) else "edge", _key(element.partial))
        elif _longest_id(element) > LONGEST_ID:
            merge.fail(name, f"An id is longer than {LONGEST_ID} characters. Shorten it.", element.line)
        elif isinstance(element, Edge):
            yield staged_edge(element, labels)
        else:
            body = {"labels": element.labels, "properties": element.properties, **labels}
            yield staged("node", element.id, element.id, body, element.line, given=True)


def _key(element: Node | Edge) -> str:
    if isinstance(element, Node) or element.id:
        return str(element.id)
    return canonical_json([element.from_id, element.relation, element.to_id])


def _longest_id(element: Node | Edge) -> int:
    ends = [element.from_id, element.to_id] if isinstance(element, Edge) else []
    return max(map(len, [element.id or "", *ends]))
