"""Random histories, with outages and crashes on the way, checked against a first sync and against the files."""

import random
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from rag_assets.store.database import Database
from tests.support.project import DOCS

WORDS = ["amber", "brook", "cedar", "dune", "ember", "fjord", "grove", "heath"]
ROWS = {"name": "rows", "kind": "table", "path": "rows.csv", "entity_type": "row", "key": "id", "embed": True}


class Crash(BaseException):
    pass


class Editor:
    def __init__(self, project, seed):
        self.project = project
        self.random = random.Random(seed)
        self.files = {}
        self.rows = {}
        self.earlier = []

    def block(self):
        words = " ".join(self.random.choices(WORDS, k=self.random.randint(2, 25)))
        return self.random.choice([f"{words}.", f"{words}.", f"## {words[:4]}", f"See [it]({self.name()})."])

    def name(self):
        return self.random.choice(["", "sub/"]) + self.random.choice("abcd") + ".md"

    def edit(self):
        name, other = self.name(), self.name()
        blocks = list(self.files.get(name, []))
        self.earlier.append(dict(self.files))
        match self.random.choice(
            ["write"] * 4 + ["shuffle", "move", "swap", "copy", "delete", "revert", "row"]
        ):
            case "write":
                at = self.random.randint(0, len(blocks))
                blocks[at : at + self.random.randint(0, 2)] = [
                    self.block() for _ in range(self.random.randint(1, 4))
                ]
                self.files[name] = blocks
            case "shuffle" if blocks:
                self.files[name] = self.random.sample(blocks, len(blocks))
            case "move" if blocks:
                self.files[other] = self.files.pop(name)
            case "swap" if blocks and other in self.files:
                self.files[name], self.files[other] = self.files[other], blocks
            case "copy" if blocks:
                self.files[other] = blocks
            case "delete":
                self.files.pop(name, None)
            case "revert":
                self.files = dict(self.random.choice(self.earlier))
            case "row":
                self.rows = {key: self.random.choice(WORDS[:2]) for key in self.random.sample("wxyz", 3)}

    def save(self):
        texts = {name: "\n\n".join(blocks) for name, blocks in self.files.items()}
        for file in list((self.project.folder / "docs").rglob("*.md")):
            file.unlink()
        for name, text in texts.items():
            self.project.write(f"docs/{name}", text)
        self.project.write("rows.csv", "id,word\n" + "".join(f"{k},{v}\n" for k, v in self.rows.items()))
        return texts


def crash_after(statements, monkeypatch):
    run = Database.execute

    def counted(*arguments, **parameters):
        nonlocal statements
        statements -= 1
        if statements == 0:
            raise Crash
        return run(*arguments, **parameters)

    monkeypatch.setattr(Database, "execute", counted)


@pytest.mark.parametrize("seed", range(6))
def test_any_history_ends_as_a_first_sync_would_and_every_date_is_recoverable(project, seed, monkeypatch):
    project.configure(chunking={"max_tokens": 48})
    project.tenant("acme", DOCS, ROWS)
    editor, past = Editor(project, seed), {}
    for step in range(14):
        for _ in range(editor.random.randint(1, 5)):
            editor.edit()
        texts, at = editor.save(), datetime(2020, 1, 1, tzinfo=UTC) + timedelta(days=step)
        fate = editor.random.choice(["good", "good", "outage", "crash"]) if step < 13 else "good"
        if fate == "good":
            project.sync(at=at, allow_mass_delete=True)
            past[at] = texts, sorted(chunk[3] for chunks in project.served().values() for chunk in chunks)
        elif fate == "outage":
            project.service.fail(401)
            project.kb.sync(at=at, allow_mass_delete=True)
            project.service.heal()
        else:
            with monkeypatch.context() as patch, suppress(Crash):
                crash_after(editor.random.randint(15, 130), patch)
                project.kb.sync(at=at, allow_mass_delete=True)
        assert project.kb.verify().violations == []

    for at, (texts, chunks) in past.items():
        assert {r.source_path: r.content for r in project.kb.records(kind="document", as_of=at)} == texts
        assert (
            sorted(hit.content for hit in project.kb.search("amber", mode="vector", k=1000, as_of=at))
            == chunks
        )
    assert project.served() == project.from_scratch()
