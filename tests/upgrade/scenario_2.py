"""Release 2's recorded database: release 1's tenants, and one with access lists, dates, pushes and mentions.

Each text has a word of its own, like zqplan1, so that a test can tell who is shown which. This file also runs on release 2.
"""

import re

from rag_assets.plugins import Document
from tests.upgrade import scenario_1

EMBEDDING = scenario_1.EMBEDDING
FIRST, SECOND, THIRD = scenario_1.STEPS
VIEWERS = ["", "staff", "hr", "board"]
LISTED = {"access_from": "readers"}
IDS = [
    "plan",
    "export",
    "rota",
    "pay",
    "news",
    "star",
    "offer",
    "memo",
    "note",
    "case_1",
    "case_2",
    "person_1",
]


def page(readers, text, **more):
    header = {"readers": readers, **more} if readers else more
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in header.items()) + f"---\n{text}"


STEPS = {
    FIRST: {
        "wiki/plan.md": page("[board]", "The plan is zqplan1."),
        "wiki/export.md": page("[hr]", "The bonus is zqexport1."),
        "wiki/rota.md": page("[hr]", "The rota is zqrota1."),
        "wiki/pay.md": page("[hr, staff]", "Pay day is zqpay1."),
        "wiki/news.md": "# Weekly news\n\nThe news is zqnews1. See [pay](pay.md).",
        "wiki/star.md": page('["*"]', "The star is zqstar1."),
        "wiki/offer.md": page(None, "The offer is zqoffer1.", expires="2999-01-01"),
        "wiki/leaver.md": page("[zqprincipal]", "The leaver is zqleaver1."),
        "wiki/kept-out.md": "The draft is zqdraft1.",
        "cases.csv": "id,note,readers\n1,zqcase1,hr\n2,zqcase2,staff\n",
        "people.csv": "id,note,salary\n1,zqperson1,zqsalary1\n",
    },
    SECOND: {
        "wiki/plan.md": page("[board, staff]", "The plan was cleaned, zqplan2."),
        "wiki/export.md": "The bonus is zqexport1.",
        "wiki/pay.md": page("[hr]", "Pay day is zqpay2, says Weekly news."),
        "wiki/news.md": "# Weekly news\n\nThe news is zqnews2. See [pay](pay.md).",
        "wiki/leaver.md": None,
        "cases.csv": "id,note,readers\n1,zqcase1,\n2,zqcase2,staff\n",
        "people.csv": "id,note,salary\n1,zqperson2,zqsalary2\n",
    },
    THIRD: {
        "wiki/rota.md": page("[hr, staff]", "The rota will be zqrota2.", effective="2999-01-01"),
        "wiki/memo.md": page("[hr]", "The memo is zqmemo1.", effective="2999-01-01"),
    },
}


def tenants(day=THIRD):
    wiki = {
        "name": "wiki",
        "kind": "documents",
        "path": "wiki",
        "valid_from": "effective",
        "valid_to": "expires",
    }
    table = {"kind": "table", "key": ["id"], "embed": True}
    people = table | {"name": "people", "path": "people.csv", "entity_type": "person"}
    sources = [
        wiki | LISTED,
        table | {"name": "cases", "path": "cases.csv", "entity_type": "case"} | LISTED,
        people | ({} if day == FIRST else {"hidden_columns": ["salary"]}),
        {"name": "uploads", "kind": "documents", "push": True, "access": ["hr"]},
    ]
    return scenario_1.TENANTS | {"initech": {"mentions": True, "sources": sources}}


def write_step(folder, day):
    scenario_1.write_step(folder, day)
    scenario_1.write_files(folder, STEPS[day])


def after_step(kb, day):
    scenario_1.after_step(kb, day)
    if day == FIRST:
        kb.put("uploads", [Document("note.md", "The note is zqnote1.")], "initech")
    if day == THIRD:
        kb.erase("leaver", "initech")
        kb.erase("kept-out", "initech", suppress=True)


def words_shown(kb, principal):
    viewer = kb.viewed_by([principal] if principal else [])
    seen = [viewer.history(logical_id, "initech") for logical_id in IDS]
    seen += [viewer.search("is", "initech", mode="vector", k=50, as_of=day) for day in scenario_1.DAYS]
    return sorted(set(re.findall(r"zq[a-z]+\d", str(seen))))


def read_everything(kb):
    versions = [version.model_dump(mode="json") for id in IDS for version in kb.history(id, "initech")]
    feed = [event.model_dump(mode="json") for event in kb.changes("initech", limit=None)]
    shown = {principal: words_shown(kb, principal) for principal in VIEWERS}
    return scenario_1.read_everything(kb) | {"versions": versions, "feed": feed, "shown": shown}
