"""A configuration file with its sources and its own database, driven as a user would."""

import json
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import yaml

from rag_assets import KnowledgeBase

CLI = str(Path(sys.executable).with_name("rag-assets"))
DOCS = {"name": "docs", "kind": "documents", "path": "docs", "settle": 0}
# Makes a section long enough to be a chunk of its own.
FILLER = " And so on." * 20
# A table of the user's own that refers to ours.
FEEDBACK = """
    CREATE TABLE feedback AS SELECT id, tenant_id FROM rag_chunks;
    ALTER TABLE feedback ADD FOREIGN KEY (id, tenant_id) REFERENCES rag_chunks ON DELETE CASCADE"""
SERVED = """
    SELECT d.source_uri, d.title, d.tags, d.metadata, c.content, c.metadata, md5(c.embedding::text)
    FROM rag_chunks c JOIN rag_documents d ON d.id = c.document_id JOIN rag.tenants t ON t.tenant_id = c.tenant_id
    WHERE t.name = %s ORDER BY d.source_uri, c.chunk_index"""


class Project:
    """It starts with one tenant, acme, whose documents are in `docs/`."""

    def __init__(self, folder, url, service, dimensions=64):
        self.folder, self.url, self.service = folder, url, service
        self.path = folder / "rag_assets.yaml"
        embedding = {"provider": "openai", "model": "small", "dimensions": dimensions}
        self.config = {
            "database_url": url,
            "embedding": embedding | {"base_url": service.base_url},
            "tenants": {},
        }
        self.cli = CLI
        self._kb = None
        (folder / "docs").mkdir(parents=True)
        self.tenant("acme", DOCS)

    def configure(self, **settings):
        for key, value in settings.items():
            self.config[key] = self.config.get(key, {}) | value if isinstance(value, dict) else value
        draft = self.path.with_suffix(".draft")
        draft.write_text(yaml.safe_dump(json.loads(json.dumps(self.config)), sort_keys=False))
        draft.replace(self.path)
        self.close()

    def tenant(self, name, *sources, **settings):
        self.configure(tenants={name: {"sources": sources, **settings}})

    def write(self, path, content):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    @property
    def kb(self):
        self._kb = self._kb or KnowledgeBase.from_config(self.path)
        return self._kb

    def close(self):
        if self._kb:
            self._kb.close()
        self._kb = None

    def sync(self, tenant="acme", *, failing=False, **options):
        report = self.kb.sync(tenant, **options).tenants[tenant]
        assert bool(report.failures) == failing, report.failures
        return report

    def command(self, *arguments):
        return [self.cli, "--config", str(self.path), *map(str, arguments)]

    def run(self, *arguments, exits=0):
        done = subprocess.run(self.command(*arguments), capture_output=True, text=True, cwd=self.folder)
        assert done.returncode == exits and "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, exits=0):
        return json.loads(self.run(*arguments, "--json", exits=exits).stdout)

    def sql(self, statement, *parameters):
        with psycopg.connect(
            self.url, autocommit=True, options="-csearch_path=public,extensions"
        ) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description is not None else []

    def tenant_id(self, tenant="acme"):
        return self.kb.status(tenant).tenants[tenant].tenant_id

    def served(self, tenant="acme"):
        """Each served document's chunks in order, with all that must equal a first sync's."""
        documents = {}
        for uri, *chunk in self.sql(SERVED, tenant):
            documents.setdefault(uri, []).append(chunk)
        return documents

    def serves(self, word):
        return bool(self.sql("SELECT FROM rag_chunks WHERE strpos(content, %s) > 0", word))

    def from_scratch(self, tenant="acme"):
        """What a first sync of the same sources serves."""
        self.configure(tenants={"scratch": self.config["tenants"][tenant]})
        self.kb.sync("scratch")
        served = self.served("scratch")
        self.kb.remove("scratch")
        del self.config["tenants"]["scratch"]
        self.configure()
        return served

    def found(self, query, tenant="acme", **options):
        return [hit.logical_id for hit in self.kb.search(query, tenant, **options)]


def with_parts(url, *, user=None, password=None, port=None, database=None):
    parts = urlsplit(url)
    login = f"{user or parts.username}:{password or parts.password}"
    return f"postgresql://{login}@{parts.hostname}:{port or parts.port}/{database or parts.path[1:]}"


def administer(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


@contextmanager
def database(admin_url, options=""):
    name = f"test_{uuid.uuid4().hex}"
    administer(admin_url, f"CREATE DATABASE {name} {options}")
    try:
        yield name
    finally:
        administer(admin_url, f"DROP DATABASE {name} WITH (FORCE)")


def wait_for(condition, seconds=120):
    """The limit only keeps a broken run from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result
