"""The sources, edits and readings of release 1's recorded database. This file also runs on that release."""

import sqlite3
from contextlib import closing

DAYS = [None, "2024-02-01", "2024-07-01"]
EMBEDDING = {"provider": "openai", "model": "small", "dimensions": 16}
TENANTS = {
    "acme": {
        "sources": [
            {"name": "docs", "kind": "documents", "path": "docs", "tags": ["policy"]},
            {
                "name": "budgets",
                "kind": "table",
                "path": "budgets",
                "entity_type": "budget",
                "key": ["team"],
                "embed": True,
                "edges": [{"relation": "OF_TEAM", "to": "{team}"}],
            },
            {
                "name": "tickets",
                "kind": "table",
                "url": "sqlite:///tickets.db",
                "query": "select * from tickets",
                "entity_type": "ticket",
                "key": ["id"],
            },
            {"name": "org", "kind": "graph", "path": "org"},
        ]
    },
    "globex": {
        "language": "portuguese",
        "sources": [{"name": "manual", "kind": "documents", "path": "manual"}],
    },
}
TRAVEL = "# Travel\n\nBook trains through the office. See [refunds](refunds.md).\n"
RECEIPTS = "\n\n## Receipts\n\n" + "Keep every receipt for a year. " * 12
# What each sync found. None deletes a file.
STEPS = {
    "2024-01-01": {
        "docs/refunds.md": f"---\nid: refund-rules\n---\n# Refunds\n\nAn agent approves up to 200 euros.{RECEIPTS}",
        "docs/travel.md": TRAVEL,
        "docs/parking.md": "# Parking\n\nThe garage closes at eight.\n",
        "docs/salaries.md": "# Salaries\n\nNot for the knowledge base.\n",
        "docs/canteen.txt": "Lunch is served from noon.\n",
        "budgets/north.csv": "team,spent\nfinance,100\nsupport,50\n",
        "budgets/south.csv": "team,spent\nlegal,70\n",
        "org/nodes.csv": "~id,~label,name\nfinance,Team,Finance\nsupport,Team,Support\nlegal,Team,Legal\n",
        "org/edges.csv": "~from,~to,~label\nsupport,finance,REPORTS_TO\n",
        "manual/ferias.md": "# Férias\n\nA aprovação cabe à chefia.\n",
    },
    "2024-06-01": {
        "docs/refunds.md": f"---\nid: refund-rules\n---\n# Refunds\n\nAn agent approves up to 350 euros.{RECEIPTS}",
        "docs/parking.md": None,
        "budgets/north.csv": "team,spent\nfinance,180\nsupport,50\n",
        "manual/ferias.md": "# Férias\n\nA aprovação cabe à direção.\n",
    },
    "2024-09-01": {
        "docs/canteen.txt": None,
        "docs/office/canteen.txt": "Lunch is served from noon.\n",
        "org/edges.csv": "~from,~to,~label\nsupport,legal,REPORTS_TO\n",
    },
}


def tenants(day=None):
    return TENANTS


def write_files(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).unlink() if text is None else (folder / path).write_text(text, encoding="utf-8")


def write_step(folder, day):
    write_files(folder, STEPS[day])
    with closing(sqlite3.connect(folder / "tickets.db")) as tickets, tickets:
        tickets.execute("CREATE TABLE IF NOT EXISTS tickets (id int, opened text)")
        tickets.execute("INSERT INTO tickets SELECT count(*) + 1, ? FROM tickets", [day])


def after_step(kb, day):
    if day == max(STEPS):
        kb.erase("salaries", "acme", suppress=True)


def read_everything(kb):
    def plain(models, **options):
        return [model.model_dump(mode="json", **options) for model in models]

    seen = {}
    for tenant, query in [("acme", "An agent approves refunds"), ("globex", "aprovação")]:
        seen[f"{tenant} diff"] = plain(kb.diff(tenant=tenant, start=DAYS[1]))
        for day in DAYS:
            hits = kb.search(query, tenant, mode="vector", k=3, as_of=day)
            seen[f"{tenant} records {day}"] = plain(kb.records(tenant, as_of=day))
            seen[f"{tenant} hits {day}"] = plain(hits, exclude={"score", "distance"})
            seen[f"{tenant} lineage {day}"] = plain(kb.lineage(hit.chunk_id, tenant) for hit in hits)
    seen["history"] = plain(kb.history("refund-rules", "acme"))
    seen["neighbors"] = plain(kb.neighbors("finance", "acme", depth=2, as_of=DAYS[1]))
    return seen
