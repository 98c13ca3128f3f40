import csv
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rag_assets import KnowledgeBase
from rag_assets.errors import UsageError
from tests.support.project import DOCS


@pytest.fixture
def synced(project):
    project.write("docs/leave.md", "# Leave\n\nEveryone gets 25 days.")
    project.write("docs/pay.md", "# Pay\n\nSalaries are paid monthly.")
    project.write("other/fares.md", "Fares rise in May.")
    project.tenant("globex", DOCS | {"path": "other"})
    project.sync()
    project.sync("globex")
    return project


def test_chunks_are_exported_with_the_vectors_that_are_served(synced):
    stored = dict(
        synced.sql("SELECT id::text, embedding::real[] FROM rag_chunks WHERE logical_id <> 'fares'")
    )
    assert synced.json("export", "--tenant", "acme", "--kind", "chunk", "--to", "c.jsonl") == {"rows": 2}
    lines = [json.loads(line) for line in (synced.folder / "c.jsonl").read_text().splitlines()]
    assert {line["chunk_id"]: line["embedding"] for line in lines} == stored
    assert (lines[0]["record_id"], lines[0]["source_path"]) == ("doc_leave_v1", "leave.md")
    assert "25 days" in lines[0]["content"]

    for name in ("c.parquet", "c.csv"):
        synced.kb.export("acme", kind="chunk", to=synced.folder / name)
    table = pq.read_table(synced.folder / "c.parquet")
    assert table.column_names == list(lines[0]) and table["embedding"].type.value_type == pa.float32()
    assert table["embedding"][0].as_py() == pytest.approx(lines[0]["embedding"])
    with (synced.folder / "c.csv").open() as file:
        assert {row["chunk_id"]: json.loads(row["embedding"]) for row in csv.DictReader(file)} == stored
    with pytest.raises(UsageError, match="as they are now"):
        synced.kb.export("acme", kind="chunk", to=synced.folder / "c.csv", all_versions=True)


def test_a_viewer_exports_only_the_chunks_that_it_may_see(synced):
    def exported(viewer):
        viewer.export("acme", kind="chunk", to=synced.folder / "c.parquet")
        return pq.read_table(synced.folder / "c.parquet")["logical_id"].to_pylist()

    synced.sql(
        "INSERT INTO rag.restrictions VALUES (%s, 'pay', '{hr}', 'record', 1, NULL, true)", synced.tenant_id()
    )
    assert exported(synced.kb) == exported(synced.kb.viewed_by(["hr"])) == ["leave", "pay"]
    assert exported(synced.kb.viewed_by(["staff"])) == ["leave"]
    with KnowledgeBase.connect(synced.url) as connected:
        assert exported(connected) == ["leave"]


def test_a_users_own_writer_is_found_beside_the_configuration(synced):
    writer = "def titles(records, kind, path):\n    path.write_text(' '.join(r['title'] for r in records()))\n    return 2\n"
    synced.write("title_export.py", writer)
    synced.kb.export("acme", kind="document", to=synced.folder / "t.txt", format="title_export:titles")
    assert (synced.folder / "t.txt").read_text() == "Leave Pay"
