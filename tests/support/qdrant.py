"""Stands in for a Qdrant server with one collection in strict mode. The client's local mode keeps the points."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from qdrant_client import QdrantClient, models

LARGEST_REQUEST = 32 * 1024 * 1024
DONE = {"operation_id": 0, "status": "completed"}


class Refused(Exception):
    pass


class StrictQdrant:
    """`limits` are those of its strict mode. `busy` counts the upserts that it is still to answer with 429."""

    def __init__(self, **limits):
        self.limits, self.indexes, self.busy, self.is_full = limits, set(), 0, False
        self.client = QdrantClient(":memory:")

    def answer(self, method, path, body):
        client = self.client
        match method, path.partition("?")[0].removeprefix("/collections/kb"):
            case "GET", "/exists":
                return {"exists": client.collection_exists("kb")}
            case "GET", "":
                info = client.get_collection("kb").model_dump(mode="json")
                info["config"]["strict_mode_config"] = {"enabled": True, **self.limits}
                indexes = {key: {"data_type": "keyword", "points": 0} for key in self.indexes}
                return info | {"payload_schema": indexes}
            case "PUT", "":
                vectors = models.VectorParams(**body["vectors"])
                return client.create_collection("kb", vectors, metadata=body.get("metadata"))
            case "DELETE", "":
                self.indexes.clear()
                return client.delete_collection("kb")
            case "PUT", "/index":
                self.indexes.add(body["field_name"])
            case "PUT", "/points":
                self._limit("upsert_max_batchsize", len(body["points"]))
                if self.is_full:
                    raise Refused("Max points count limit of 3 reached")
                client.upsert("kb", [models.PointStruct(**point) for point in body["points"]])
            case "POST", "/points/delete":
                client.delete("kb", body.get("points") or self._checked(body["filter"]))
            case "POST", "/points/scroll":
                self._limit("max_query_limit", body["limit"])
                wanted, fields = self._checked(body["filter"]), body["with_payload"]
                points, offset = client.scroll("kb", wanted, body["limit"], None, body.get("offset"), fields)
                return {"points": [point.model_dump() for point in points], "next_page_offset": offset}
            case unknown:
                raise Refused(f"The stand-in has no {unknown}")
        return DONE

    def _checked(self, wanted):
        for condition in [*wanted.get("must", []), *wanted.get("must_not", [])]:
            listed = condition.get("has_id") or condition.get("match", {}).get("any", [])
            self._limit("condition_max_size", len(listed))
            if (key := condition.get("is_empty", condition).get("key")) and key not in self.indexes:
                raise Refused(f'Index required but not found for "{key}"')
        return models.Filter(**wanted)

    def _limit(self, name, asked):
        if asked > self.limits.get(name, asked):
            raise Refused(f"{asked} is over {name}")


@contextmanager
def strict_qdrant(**limits):
    """Gives it, and the settings of a target."""
    qdrant = StrictQdrant(**limits)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            try:
                if len(body) > LARGEST_REQUEST:
                    raise Refused("JSON payload is larger than allowed")
                if qdrant.busy and self.command == "PUT" and "/points" in self.path:
                    qdrant.busy -= 1
                    return self.reply(429, {"status": {"error": "Write rate limit exceeded"}})
                self.reply(200, {"result": qdrant.answer(self.command, self.path, json.loads(body or "{}"))})
            except Refused as refusal:
                self.reply(400, {"status": {"error": str(refusal)}})

        do_PUT = do_POST = do_DELETE = do_GET

        def reply(self, status, content):
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            yield qdrant, {"name": "vectors", "kind": "qdrant", "url": url, "collection": "kb"}
        finally:
            server.shutdown()
