"""Makes the files that the upgrade test starts from. Run it with the released code installed:

python -m tests.upgrade.record_release 1
"""

import gzip
import json
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from rag_assets import KnowledgeBase
from tests.support.embedding_service import EmbeddingService
from tests.support.project import CLI, administer, with_parts


def record(release, folder, service, pg_dump="pg_dump"):
    scenario, name = import_module(f"tests.upgrade.scenario_{release}"), f"release_{release}"

    def cli(*arguments):
        return subprocess.run(
            [CLI, *arguments], cwd=folder, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    (folder / "rag_assets.yaml").write_text("tenants: {}")
    admin = cli("db", "url").strip()
    try:
        administer(admin, "CREATE ROLE keeper LOGIN PASSWORD 'x'", "CREATE ROLE reader")
        administer(admin, "CREATE DATABASE recorded OWNER keeper")
        administer(
            with_parts(admin, database="recorded"),
            "CREATE SCHEMA extensions AUTHORIZATION keeper",
            "CREATE EXTENSION vector WITH SCHEMA extensions",
        )
        url = with_parts(admin, user="keeper", password="x", database="recorded")
        config = {"database_url": url, "embedding": scenario.EMBEDDING | {"base_url": service.base_url}}
        for day in scenario.STEPS:
            (folder / "rag_assets.yaml").write_text(json.dumps(config | {"tenants": scenario.tenants(day)}))
            scenario.write_step(folder, day)
            cli("sync", "--at", day)
            with KnowledgeBase.from_config(folder / "rag_assets.yaml") as kb:
                scenario.after_step(kb, day)
        cli("db", "grant-reader", "reader")
        with KnowledgeBase.from_config(folder / "rag_assets.yaml") as kb:
            seen = scenario.read_everything(kb)
        dump = subprocess.run(
            [pg_dump, with_parts(admin, database="recorded")], check=True, capture_output=True
        )
    finally:
        cli("db", "stop")
    here = Path(__file__).parent
    (here / f"{name}.sql.gz").write_bytes(gzip.compress(dump.stdout.replace(bytes(folder), b"."), mtime=0))
    (here / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(seen).encode(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, EmbeddingService() as embedding_service:
        record(sys.argv[1], Path(scratch), embedding_service, *sys.argv[2:])
