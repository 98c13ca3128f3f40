"""A stand-in for OpenAI's /embeddings and Cohere's /rerank, on loopback, that fails as a test asks.

with EmbeddingService() as service:
    service.fail(429, times=2, headers={"retry-after-ms": "10"})   # or every request, without `times`
    service.reject("forbidden")                                    # 400 for texts that hold the word
    service.garble("short")                                        # see DAMAGE
    service.weights = "other"                                      # another model under the same names
    service.window = 256                                           # cuts longer texts off, and says nothing
    service.latency = 0.1
    service.on_request = lambda request: ...                       # runs first, and may block
    service.heal()

What is sent only to learn about the model is listed in `probes`. It is not in `requests` or `texts`, and
`on_request` and `latency` pass it by.
"""

import json
import math
import re
import threading
import time
import zlib
from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self

import numpy as np

from rag_assets.providers.fingerprints import SAMPLE_TEXT
from rag_assets.providers.openai.cutting import WORD

Json = dict[str, Any]
Rows = list[tuple[int, np.ndarray]]

TOKEN = re.compile(r"\s*(?:[A-Za-z]+|\S)")

DAMAGE: dict[str, Callable[[Rows], Rows]] = {
    "shuffled": lambda rows: rows[::-1],
    "short": lambda rows: rows[:-1],
    "repeated_index": lambda rows: [(0, vector) for _, vector in rows],
    "wrong_dimensions": lambda rows: [(index, vector[:-1]) for index, vector in rows],
    "nan": lambda rows: [(index, vector * np.float32("nan")) for index, vector in rows],
    "zeros": lambda rows: [(index, np.zeros_like(vector)) for index, vector in rows],
}


class Request(NamedTuple):
    texts: list[str]
    body: Json
    key: str
    query: str
    headers: Message

    @property
    def is_probe(self) -> bool:
        return any(text == SAMPLE_TEXT or text.startswith(WORD * 20) for text in self.texts)


class Reply(NamedTuple):
    status: int
    body: Json | str
    headers: dict[str, str] | None = None


@dataclass
class Fault:
    """A reply to give, the name of a damage to do, or None to hang up."""

    effect: Reply | str | None
    times: float


def embed(texts: Sequence[str], model: str, dimensions: int) -> np.ndarray:
    """Unit vectors that count words, so texts which share words are near each other."""
    salt = zlib.crc32(model.encode())
    vectors = np.empty((len(texts), dimensions), dtype="<f4")
    for vector, text in zip(vectors, texts, strict=True):
        words = re.findall(rb"[a-z0-9\x80-\xff]+", text.lower().encode()) or [text.encode()]
        hashes = np.fromiter(map(zlib.crc32, words), np.int64, len(words))
        counts = np.sqrt(np.bincount((hashes ^ salt) % 1_000_003 % dimensions, minlength=dimensions))
        vector[:] = counts / math.sqrt(len(words))
    return vectors


def error(status: int, message: str, code: str | None = None, headers: dict[str, str] | None = None) -> Reply:
    return Reply(status, {"error": {"message": message, "type": code, "param": None, "code": code}}, headers)


class EmbeddingService:
    def __init__(self, dimensions: int = 384, latency: float = 0) -> None:
        """`dimensions` applies to requests that name none."""
        self.dimensions = dimensions
        self.texts: list[str] = []
        self.requests: list[Request] = []
        self.probes: list[Request] = []
        self._lock = threading.Lock()
        self.heal()
        self.latency = latency

    def __enter__(self) -> Self:
        self._server = Server(self)
        self.base_url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def heal(self) -> None:
        self.latency = 0.0
        self.on_request: Callable[[Request], object] | None = None
        self.ignores_base64 = False
        self.weights = ""
        self.window: int | None = None
        self.counts_tokens = True
        # True of a request's JSON if the service should answer it with 400.
        self.refuses: Callable[[Json], bool] = lambda body: False
        self._rejected: dict[str, tuple[int, str]] = {}
        self._faults: list[Fault] = []

    def fail(
        self,
        status: int,
        *,
        times: float = math.inf,
        code: str | None = None,
        message: str = "As the test asked.",
        headers: dict[str, str] | None = None,
    ) -> None:
        """Faults take their turns in the order they were added."""
        self.reply_with(error(status, message, code, headers), times=times)

    def reply_with(self, reply: Reply, *, times: float = math.inf) -> None:
        self._faults.append(Fault(reply, times))

    def garble(self, damage: str, *, times: float = math.inf) -> None:
        self._faults.append(Fault(damage, times))

    def hang_up(self, *, times: float = math.inf) -> None:
        self._faults.append(Fault(None, times))

    def reject(self, word: str, *, status: int = 400, message: str = "Unacceptable input") -> None:
        self._rejected[word] = status, message

    def answer(self, request: Request) -> Reply | None:
        if request.is_probe:
            self.probes.append(request)
        else:
            self.requests.append(request)
            if self.on_request:
                self.on_request(request)
            time.sleep(self.latency)
        effect = self._next_effect()
        if not isinstance(effect, str):
            return effect
        if "documents" in request.body:
            return self._ranking(request)
        return self._refusal(request) or self._vectors(request, effect)

    def _next_effect(self) -> Reply | str | None:
        with self._lock:
            for fault in self._faults:
                if fault.times > 0:
                    fault.times -= 1
                    return fault.effect
        return ""

    def _refusal(self, request: Request) -> Reply | None:
        # The real limits are in tokens. Bytes are the worst case.
        sizes = [len(text.encode()) for text in request.texts]
        if not 0 < len(sizes) <= 2048 or sum(sizes) > 300_000 or min(sizes) == 0:
            return error(400, "The input is empty, or there is too much of it.")
        if max(sizes) > 8192:
            return error(400, "An input exceeds the model's context length.")
        if self.refuses(request.body):
            return error(400, "Unsupported parameter.")
        for word, (status, message) in self._rejected.items():
            for text in request.texts:
                if word in text:
                    return error(status, f"{message}: {text}")
        return None

    def _ranking(self, request: Request) -> Reply:
        """A text's score is the share of the query's words that it holds. The best come first."""
        asked, *texts = (
            set(re.findall(r"\w+", text.lower())) for text in [request.body["query"], *request.texts]
        )
        scores = [len(asked & words) / max(len(asked), 1) for words in texts]
        results = [{"index": index, "relevance_score": score} for index, score in enumerate(scores)]
        return Reply(200, {"results": sorted(results, key=lambda result: -result["relevance_score"])})

    def _vectors(self, request: Request, damage: str) -> Reply:
        model = request.body["model"]
        read = [TOKEN.findall(text)[: self.window] for text in request.texts]
        texts = ["".join(tokens) for tokens in read] if self.window else request.texts
        rows = list(
            enumerate(embed(texts, model + self.weights, request.body.get("dimensions", self.dimensions)))
        )
        if damage:
            rows = DAMAGE[damage](rows)
        if damage in ("", "shuffled") and not request.is_probe:
            self.texts.extend(request.texts)
        packed = request.body.get("encoding_format") == "base64" and not self.ignores_base64
        spell = (lambda vector: b64encode(vector.tobytes()).decode()) if packed else np.ndarray.tolist
        data = [{"object": "embedding", "index": index, "embedding": spell(vector)} for index, vector in rows]
        tokens = sum(map(len, read)) if self.counts_tokens else 0
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return Reply(200, {"object": "list", "model": model, "data": data, "usage": usage})


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, service: EmbeddingService) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.service = service


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # A client that is killed leaves half a request, or never reads the reply.
        with suppress(ConnectionError, json.JSONDecodeError):
            super().handle()

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        given = body.get("input", body.get("documents"))
        path, _, query = self.path.partition("?")
        key = self.headers.get("Authorization", "").removeprefix("Bearer ")
        request = Request([given] if isinstance(given, str) else given, body, key, query, self.headers)
        if path != ("/v1/rerank" if "documents" in body else "/v1/embeddings"):
            self._send(error(404, "No such path."))
        elif reply := self.server.service.answer(request):
            self._send(reply)
        else:
            self.close_connection = True

    def _send(self, reply: Reply) -> None:
        content = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        headers = {"Content-Type": "application/json", "Content-Length": str(len(content))}
        self.send_response_only(reply.status)
        for name, value in (headers | (reply.headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
