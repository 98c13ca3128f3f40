"""Every command and flag. Each command names its function as `module:function`."""

import argparse
from typing import Any, NoReturn

from rag_assets.errors import UsageError

MODES = ["hybrid", "vector", "lexical", "graph"]
KINDS = ["document", "structured", "node", "edge"]


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


class Command:
    def __init__(self, parent: Any, name: str, function: str, summary: str) -> None:
        parser = parent.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        parser.set_defaults(command=function)
        if not function.startswith("serving:"):
            parser.add_argument("--json", action="store_true", help="print one JSON value")
        parser.add_argument("--config", metavar="FILE", default=argparse.SUPPRESS, help=argparse.SUPPRESS)
        self.add = parser.add_argument

    def flag(self, name: str, help: str) -> None:
        self.add(name, action="store_true", help=help)

    def tenant(self, help: str = "its name or id; optional if there is only one") -> None:
        self.add("--tenant", metavar="T", help=help)

    def as_of(self) -> None:
        self.add("--as-of", metavar="TIME", help="a date or ISO 8601 time, in UTC unless it has an offset")

    def known_at(self) -> None:
        self.add("--known-at", metavar="TIME", help="answer from what had been recorded by then")

    def viewer(self, default: str = "see every record") -> None:
        self.add(
            "--principal",
            metavar="P",
            action="append",
            help=f"read as a viewer who holds it; repeat it for more (default: {default})",
        )


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="rag-assets",
        description="Keeps a RAG knowledge base in Postgres correct, with its history, as sources change.",
        allow_abbrev=False,
    )
    parser.add_argument("--config", metavar="FILE", help="default: $RAG_ASSETS_CONFIG, or ./rag_assets.yaml")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for add in (_add_loading, _add_searching, _add_history, _add_upkeep, _add_database):
        add(commands)
    return parser


def _add_loading(commands: Any) -> None:
    init = Command(commands, "init", "init:init", "write a rag_assets.yaml")
    init.add("folder", nargs="?", default="docs", help="the documents to index (default: docs)")

    sync = Command(commands, "sync", "syncing:sync", "bring the knowledge base up to date with its sources")
    sync.tenant("default: every tenant")
    sync.add("--at", metavar="TIME", help="the valid time of the changes (default: now)")
    sync.flag("--allow-mass-delete", "close records even if most of a source is gone")
    sync.flag("--change-model", "change the served model, even for tenants that this file does not have")
    sync.flag("--dry-run", "change nothing, and say what would change and be embedded")
    sync.flag("--direct", "skip Dagster; its sensor reports the result later")
    sync.flag("--full", "hash every file again, and mend served rows that were altered")

    replay = Command(
        commands, "replay", "syncing:replay", "load a git repository's history into an empty tenant"
    )
    replay.tenant()
    replay.add(
        "--source", metavar="S", action="append", required=True, help="repeat it for more in one repository"
    )
    replay.add(
        "--every", choices=["commit", "day", "month"], default="commit", help="keep one commit of each"
    )

    dev = Command(commands, "dev", "serving:dev", "run the Dagster UI, sensor and schedule until interrupted")
    dev.add("--port", type=int, metavar="N", help="default: 3000, or else any free port")


def _add_searching(commands: Any) -> None:
    search = Command(commands, "search", "searching:search", "find the chunks that best answer a query")
    search.add("query")
    search.tenant()
    search.viewer()
    search.add("--mode", choices=MODES, default="hybrid")
    search.add("-k", type=int, default=8, help="how many hits (default: 8)")
    search.as_of()
    search.known_at()
    search.add("--tag", action="append", default=[], help="if repeated, a hit has them all")
    search.add("--source", action="append", help="if repeated, a hit is from any")
    search.add(
        "--where",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="metadata, or a row's field; also with !=, >, >=, < and <=",
    )
    search.add("--context", type=int, default=0, metavar="N", help="add N chunks on either side of each hit")
    search.add("--max-per-record", type=int, metavar="N", help="at most N hits from one record")
    search.flag("--distinct", "one hit for each identical text")
    search.flag("--no-rerank", "do without the configured reranker")
    search.add("--min-relevance", type=float, metavar="R", help="leave out hits below R, from 0 to 1")
    search.flag("--expand", "add each hit's neighbours in the graph")

    scoring = Command(commands, "eval", "searching:evaluate", "score searches against known answers")
    scoring.add("queries", help='JSON Lines of {"query": "…", "relevant": ["path.md"]}')
    scoring.tenant()
    scoring.viewer()
    scoring.add("--mode", choices=MODES, action="append", help="default: each")
    scoring.add("-k", type=int, default=10, help="how many documents count (default: 10)")
    scoring.flag("--no-rerank", "score each mode only without the configured reranker")

    mcp = Command(commands, "mcp", "serving:mcp", "serve one tenant to an agent, read-only, on stdio")
    mcp.tenant()
    mcp.viewer("hold none")
    mcp.flag("--no-history", "read only the present")

    serve = Command(commands, "serve", "serving:serve", "serve the HTTP API, MCP and the history page")
    serve.add("--host", default="127.0.0.1", metavar="H", help="any other needs $RAG_ASSETS_JWT_SECRET")
    serve.add("--port", type=int, default=8000, metavar="N", help="default: 8000; 0 takes any free port")
    serve.flag("--show-all", "with no secret, show every record to a request that names no principal")


def _add_history(commands: Any) -> None:
    records = Command(commands, "records", "history:records", "list the records valid at a time")
    records.tenant()
    records.viewer()
    records.add("--kind", choices=KINDS)
    records.as_of()
    records.known_at()

    history = Command(commands, "history", "history:history", "list every version of a record")
    history.add("logical_id")
    history.tenant()
    history.viewer()
    history.add("--containing", metavar="TEXT", help="only versions in which it came or went, in any case")

    changes = Command(commands, "changes", "history:changes", "list changes in the order they were made")
    changes.tenant()
    changes.viewer()
    changes.add("--after", type=int, default=0, metavar="N", help="the last sequence number that you handled")
    changes.add("--limit", type=int, metavar="N", help="default: all")

    diff = Command(commands, "diff", "history:diff", "show what differs between two times")
    diff.add("logical_id", nargs="?", help="default: every record")
    diff.tenant()
    diff.viewer()
    diff.add("--from", dest="start", metavar="TIME", required=True)
    diff.add("--to", dest="end", metavar="TIME", help="default: now")

    neighbors = Command(commands, "neighbors", "history:neighbors", "walk the graph from a record")
    neighbors.add("logical_id")
    neighbors.tenant()
    neighbors.viewer()
    neighbors.add("--depth", type=int, default=1)
    neighbors.add("--direction", choices=["both", "out", "in"], default="both")
    neighbors.add("--relation", metavar="R", help="follow only these edges")
    neighbors.add("--limit", type=int, metavar="N", help="only the nearest N")
    neighbors.as_of()
    neighbors.known_at()

    lineage = Command(commands, "lineage", "history:lineage", "say where a chunk came from")
    lineage.add("chunk_id")
    lineage.tenant()
    lineage.viewer()

    export = Command(commands, "export", "history:export", "write records to a file")
    export.tenant()
    export.viewer()
    export.add("--kind", choices=[*KINDS, "chunk", "graph"], required=True, help="chunks come with vectors")
    export.add("--to", metavar="FILE", required=True, help=".csv, .jsonl or .parquet; a folder for the graph")
    export.add("--format", help="in place of the extension: csv, jsonl, parquet, or your own module:name")
    export.as_of()
    export.flag("--all-versions", "in place of those valid at one time")


def _add_upkeep(commands: Any) -> None:
    status = Command(commands, "status", "upkeep:status", "show counts, lag and failures")
    verify = Command(commands, "verify", "upkeep:verify", "check what is stored")
    for command in (status, verify):
        command.tenant("default: every tenant")
        command.viewer()
    status.flag("--check", "exit with 1 if anything has failed, for a monitor")

    erase = Command(commands, "erase", "upkeep:erase", "remove a record's versions and all derived from them")
    erase.add("logical_id")
    erase.tenant()
    erase.flag("--suppress", "keep it out even though a source still holds it")
    erase.flag("--lift", "end its suppression, so that the next sync loads it again")

    prune = Command(commands, "prune", "upkeep:prune", "remove old versions and unused vectors")
    prune.tenant()
    prune.add("--before", metavar="TIME", required=True, help="versions closed before this are removed")

    remove = Command(
        commands, "remove", "upkeep:remove", "remove all that is stored for a tenant or a source"
    )
    remove.add("--tenant", metavar="T", required=True, help="its name or id")
    remove.add("--source", metavar="S", help="only this source")
    for command in (erase, prune):
        command.flag("--dry-run", "change nothing, and say what would be removed")
    for command in (erase, prune, remove):
        command.flag("--yes", "confirm: this cannot be undone")


def _add_database(commands: Any) -> None:
    db = commands.add_parser("db", help="look after the database").add_subparsers(
        required=True, metavar="COMMAND"
    )
    url = Command(
        db, "url", "database:url", "print the database's URL, starting the embedded server if need be"
    )
    url.flag("--dagster", "print the URL of Dagster's own storage, for DAGSTER_PG_URL")
    Command(db, "stop", "database:stop", "stop the embedded server")
    Command(db, "migrate", "database:migrate", "apply pending migrations")
    grant = Command(
        db, "grant-reader", "database:grant_reader", "let a role read the tenant in app.tenant_id"
    )
    grant.add("role")
