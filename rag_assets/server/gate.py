"""What every request passes before it reaches a route, and before its body is read."""

import re

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rag_assets.api import KnowledgeBase
from rag_assets.server.callers import Caller, read_token, require_local
from rag_assets.server.errors import error_response

LARGEST_BODY = 16 * 2**20
# These hold no tenant's data. Any other path needs a token.
OPEN_PATHS = re.compile(r"/(|healthz|metrics|openapi\.json|page/[\w.]+)")
PARAMETER_NAME = re.compile(rb"(?:^|&)[^=&]+")
RESPONSE_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


class Gate:
    def __init__(self, app: ASGIApp, kb: KnowledgeBase, secret: str | None) -> None:
        self._app = app
        self._kb = kb
        self._secret = secret

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            _check_size(received)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", []), *RESPONSE_HEADERS]
            await send(message)

        try:
            self._admit(scope)
        except HTTPException as refusal:
            await error_response(refusal)(scope, receive, send_with_headers)
            return
        # A flag may be spelled as on the command line: as-of for as_of.
        scope["query_string"] = PARAMETER_NAME.sub(
            lambda name: name[0].replace(b"-", b"_"), scope["query_string"]
        )
        await self._app(scope, receive_within_limit, send_with_headers)

    def _admit(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        if self._secret is None:
            require_local(headers)
        if not OPEN_PATHS.fullmatch(scope["path"]):
            claims = None if self._secret is None else read_token(headers, self._secret)
            scope["state"] = scope.get("state", {}) | {"caller": Caller(self._kb, claims)}
        _check_size(int(headers.get("content-length", 0)))


def _check_size(size: int) -> None:
    if size > LARGEST_BODY:
        raise HTTPException(
            413, f"The body is larger than {LARGEST_BODY // 2**20} MiB. Send it in smaller parts."
        )
