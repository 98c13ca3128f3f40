"""For random records, lists, edits and viewers, no way of reading reveals a hidden record."""

import json
import os
import random
import re
from collections import Counter
from pkgutil import resolve_name

import psycopg
import pytest
import yaml
from psycopg import sql

from rag_assets import KnowledgeBase, RagAssetsError
from rag_assets.cli.arguments import build_parser
from rag_assets.plugins import Document
from tests.support.project import DOCS
from tests.support.serving import SECRET, bearer, call_tool, serving

LISTS = [None, None, [], ["hr"], ["staff"], ["hr", "legal"]]
VIEWERS = [[], ["staff"], ["legal"], ["hr", "staff"]]
# A record's id is its mark, like zqd03. Its title has zqd03t, and its text a word like zqd03x7.
MARKED = re.compile(r"zq[a-z]\d\d[a-z0-9]*")
RELATIONS = """
    SELECT oid::regclass::text, array(SELECT attname::text FROM pg_attribute
                                      WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
                                        AND has_column_privilege(c.oid, attnum, 'SELECT'))
    FROM pg_class c
    WHERE relkind IN ('r', 'p', 'v') AND has_schema_privilege(relnamespace, 'USAGE')
      AND relnamespace::regnamespace::text ~ '^(rag|public)'
      AND has_any_column_privilege(oid, 'SELECT')"""


class World:
    """The sources, and what their lists should make visible."""

    def __init__(self, project, seed):
        self.project, self.random = project, random.Random(seed)
        self.lists, self.quotes, self.rows, self.edits = {}, {}, {}, 0
        self.never_served = set()
        restricted = {"access_from": "readers"}
        people = {
            "name": "people",
            "kind": "table",
            "path": "people.jsonl",
            "entity_type": "person",
            "key": ["id"],
        }
        people |= {"embed": True, "settle": 0, "edges": [{"relation": "WROTE", "to": "{wrote}"}]}
        uploads = {"name": "uploads", "kind": "documents", "push": True}
        sources = [DOCS | {"valid_from": "effective"}, people, uploads]
        project.tenant("acme", *(source | restricted for source in sources), mentions=True)
        project.write("docs/open.md", "Common words.")
        self.edit_row()

    def pick(self, letter):
        return f"zq{letter}{self.random.randrange(6):02}"

    def choose_list(self, mark):
        self.edits += 1
        self.lists[mark] = self.random.choice(LISTS)
        return {} if self.lists[mark] is None else {"readers": self.lists[mark]}

    def edit_document(self):
        mark, target, mentioned = (self.pick("d") for _ in range(3))
        front = self.choose_list(mark) | {"title": f"Title {mark}t"}
        self.quotes.setdefault(mark, set()).update([target, f"{mentioned}t"])
        # Unlike enough that no file counts as another one renamed.
        padding = " ".join(str(self.random.getrandbits(30)) for _ in range(30))
        text = f"Common words {mark}x{self.edits}. [See]({target}.md), and Title {mentioned}t. {padding}"
        self.project.write(f"docs/{mark}.md", f"---\n{yaml.dump(front)}---\n{text}")

    def edit_row(self):
        mark, target = self.pick("r"), self.pick("d")
        self.rows[mark] = (
            {"readers": None}
            | self.choose_list(mark)
            | {"id": mark, "note": f"common words {mark}x{self.edits}", "wrote": target}
        )
        self.quotes.setdefault(mark, set()).add(target)
        self.project.write("people.jsonl", "\n".join(map(json.dumps, self.rows.values())))

    def push(self):
        mark = self.pick("u")
        self.project.kb.put(
            "uploads", [Document(f"{mark}.md", f"Common words {mark}.", metadata=self.choose_list(mark))]
        )

    def delete_document(self):
        # Only one that a sync has read as it is, so that its latest list is the one on record.
        for file in self.random.sample(self.synced, min(1, len(self.synced))):
            if file.exists() and file.read_text() == self.texts[file]:
                file.unlink()

    def add_what_is_never_served(self):
        broken, future = self.pick("b"), self.pick("f")
        self.never_served |= {broken, future}
        self.project.write(f"docs/{broken}.md", f"---\nreaders: [hr\n---\nCommon words {broken}.")
        self.project.write(
            f"docs/{future}.md", f"---\nreaders: [board]\neffective: 2999-01-01\n---\nCommon words {future}."
        )

    def live(self, years):
        self.synced = []
        edits = [self.edit_document] * 3 + [self.edit_row, self.edit_row, self.push]
        for year in years:
            self.delete_document()
            for edit in [*self.random.choices(edits, k=8), self.add_what_is_never_served]:
                edit()
            self.project.kb.sync(at=f"{year}-01-01", allow_mass_delete=True)
            self.synced = sorted(self.project.folder.glob("docs/zqd*"))
            self.texts = {file: file.read_text() for file in self.synced}

    def visible(self, principals):
        return {mark for mark, allowed in self.lists.items() if allowed is None or {*allowed} & {*principals}}

    def check(self, principals, where, seen):
        visible = self.visible(principals)
        quoted = {word for mark in visible for word in self.quotes.get(mark, ())}
        assert {word for word in MARKED.findall(str(seen)) if word[:5] not in visible} <= quoted, (
            principals,
            where,
        )


def id_of(mark):
    return f"person_{mark}" if mark.startswith("zqr") else mark


def read_everything(viewer, marks, chunks, folder):
    def attempt(method, *arguments, **options):
        try:
            return method(*arguments, "acme", **options)
        except RagAssetsError as error:
            return type(error)

    for as_of in [None, "2021-06-01"]:
        yield "records", viewer.records("acme", as_of=as_of)
        for mode in ["lexical", "vector", "graph"]:
            yield (
                mode,
                viewer.search("common words", "acme", mode=mode, k=50, as_of=as_of, expand=True, context=1),
            )
        yield (
            "neighbors",
            [n for mark in marks[::3] for n in viewer.neighbors(mark, "acme", depth=2, as_of=as_of)],
        )
    yield "history", [version for mark in marks for version in viewer.history(mark, "acme")]
    yield "diff", viewer.diff(None, "acme", start="2020-06-01")
    yield "changes", viewer.changes("acme")
    yield "lineage", [[attempt(viewer.lineage, chunk) for chunk in chunks]]
    yield "status", [viewer.status("acme"), viewer.verify("acme")]
    for kind in ["document", "structured", "edge", "chunk"]:
        viewer.export("acme", kind=kind, to=folder / "export.jsonl", all_versions=kind != "chunk")
        yield f"export {kind}", [(folder / "export.jsonl").read_text()]


def select_everything(url, tenant_id, principals):
    with psycopg.connect(url) as connection:
        settings = "SELECT set_config('app.tenant_id', %s, true), set_config('app.principals', %s, true)"
        connection.execute(settings, [str(tenant_id), json.dumps(principals)])
        for relation, columns in connection.execute(RELATIONS).fetchall():
            query = sql.SQL("SELECT ROW({})::text FROM {}").format(
                sql.SQL(", ").join(map(sql.Identifier, columns)), sql.SQL(relation)
            )
            yield relation, connection.execute(query).fetchall()
        yield (
            "pg_stats",
            connection.execute(
                "SELECT s::text FROM pg_stats s WHERE schemaname IN ('rag', 'public')"
            ).fetchall(),
        )


def ask_everything(client, marks, principals):
    headers = bearer(principals=principals)
    routes = [
        "search?q=common+words&k=50&expand=true",
        "records",
        "diff?from=2020-06-01",
        "changes",
        "status",
        "verify",
        "export?kind=edge",
    ]
    for route in routes + [
        f"{name}?logical_id={mark}" for name in ("history", "neighbors") for mark in marks
    ]:
        yield route, client.get(f"/v1/tenants/acme/{route}", headers=headers).raise_for_status().text
    yield "mcp", call_tool(client, "search", headers, query="common words", k=50, expand=True)
    yield "mcp", call_tool(client, "diff", headers, start="2019-01-01")
    yield "mcp", [call_tool(client, "read", headers, logical_id=mark) for mark in marks]


@pytest.mark.parametrize("seed", range(int(os.environ.get("PERMISSION_SEEDS", 1))))
def test_nothing_reveals_a_hidden_record(project, reader_url, seed):
    world = World(project, seed)
    world.live([2020, 2021, 2022])
    project.sql("SELECT rag.grant_reader('reader'); ANALYZE")
    marks = sorted(map(id_of, {*world.lists, *world.never_served}))
    chunks = [chunk for (chunk,) in project.sql("SELECT DISTINCT ON (logical_id) chunk_id FROM rag.chunks")]
    assert project.kb.status().tenants["acme"].failures and project.kb.status().tenants["acme"].waiting
    url = reader_url(project.url)
    with KnowledgeBase.connect(url) as reader, serving(project, SECRET) as client:
        for principals in world.random.sample(VIEWERS, 2):
            visible = set(map(id_of, world.visible(principals)))
            hidden = set(marks) - visible
            as_owner, as_reader = (
                list(read_everything(kb.viewed_by(principals), marks, chunks, project.folder))
                for kb in (project.kb, reader)
            )
            for (where, items), (_, same) in zip(as_owner, as_reader, strict=True):
                assert where == "status" or items == same, where
                world.check(principals, where, [items, same])
                # A visible record may quote a hidden one's id, but no result may be it, or lead to it.
                names = {
                    getattr(item, key, None)
                    for item in items
                    for key in ("logical_id", "from_id", "to_id", "via")
                }
                assert not names & hidden, where
            assert {version.logical_id for version in dict(as_reader)["history"]} == visible
            counts = [dict(results)["status"][0].tenants["acme"].records for results in (as_owner, as_reader)]
            assert (
                counts
                == [Counter(record.kind for record in reader.viewed_by(principals).records("acme"))] * 2
            )
            assert dict(as_reader)["status"][1].violations == []
            for where, seen in select_everything(url, project.tenant_id(), principals):
                world.check(principals, where, seen)
            for where, seen in ask_everything(client, world.random.sample(marks, 3), principals):
                world.check(principals, where, seen)


def test_a_reader_sees_failures_until_the_tenant_uses_access_lists(project, reader_url):
    project.write("docs/a.md", "Refunds.")
    project.write("docs/broken.pdf", "Not a PDF.")
    project.sync(failing=True)
    project.sql("SELECT rag.grant_reader('reader')")
    with KnowledgeBase.connect(reader_url(project.url)) as reader:
        assert reader.status("acme") == project.kb.status("acme")
        assert reader.verify("acme").violations == []
        # No record has a list yet, but the broken file might.
        project.tenant("acme", DOCS | {"access_from": "readers"})
        project.sync(failing=True)
        status = reader.status("acme").tenants["acme"]
        assert (status.records, status.chunks, status.failures) == ({"document": 1}, {"ready": 1}, [])
        assert "not shown its failures" in status.warnings[0]


def test_every_reading_command_takes_a_viewer(project, capsys):
    project.tenant("acme", DOCS | {"access": ["hr"]})
    project.write("docs/pay.md", "Pay rises.")
    project.sync(at="2020-01-01")
    project.sql("UPDATE rag_chunks SET content = 'Altered'")
    for command in ["search pay", "records", "history pay", "diff --from 2019-01-01", "changes", "verify"]:
        for principal in ["hr", "staff"]:
            arguments = build_parser().parse_args(
                [*command.split(), "--config", str(project.path), "--json", "--principal", principal]
            )
            resolve_name(f"rag_assets.cli.{arguments.command}")(arguments)
            assert ('"pay"' in capsys.readouterr().out) == (principal == "hr"), command
