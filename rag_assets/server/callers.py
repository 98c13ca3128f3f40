"""Who is calling: the claims of a bearer token, or, with no secret, someone at this machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

import jwt
from pydantic import BaseModel, ValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from rag_assets.api import KnowledgeBase
from rag_assets.errors import UsageError
from rag_assets.viewer import Viewer

SECRET_VARIABLE = "RAG_ASSETS_JWT_SECRET"


class Claims(BaseModel):
    tenant: str
    principals: list[str] = []
    write: list[str] = []


@dataclass(frozen=True)
class Caller:
    """With no `claims`, the server has no secret."""

    kb: KnowledgeBase
    claims: Claims | None

    def tenants(self) -> list[str]:
        return [self.claims.tenant] if self.claims else self.kb.tenants()

    def tenant(self, asked: str | None) -> str | None:
        """The token and the request may each give the name or the id."""
        if self.claims is None:
            return asked
        if asked not in (None, self.claims.tenant) and not self._is_same(asked, self.claims.tenant):
            raise HTTPException(
                403, f"The token is for the tenant {self.claims.tenant!r}. Ask about that one."
            )
        return self.claims.tenant

    def viewer(self, asked: Sequence[str] = ()) -> Viewer:
        """A caller may ask to see less, never more."""
        if self.claims is None:
            return self.kb.viewed_by(asked) if asked else self.kb
        if not set(asked) <= {"", *self.claims.principals}:
            raise HTTPException(403, "The token does not hold that principal. Leave `principal` out.")
        return self.kb.viewed_by(asked or self.claims.principals)

    def require_write(self, source: str) -> None:
        if self.claims is None:
            raise HTTPException(
                403, f"Without {SECRET_VARIABLE} the server only reads. Set it, and send a token."
            )
        if source not in self.claims.write:
            raise HTTPException(403, f"The token may not write to {source!r}. Add it to the `write` claim.")

    def _is_same(self, one: str | None, other: str) -> bool:
        try:
            return self.kb.tenant_id(one) == self.kb.tenant_id(other)
        except UsageError:
            return False


def read_token(headers: Headers, secret: str) -> Claims:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise _unauthorized("Send a token in the header `Authorization: Bearer …`.")
    try:
        return Claims.model_validate(jwt.decode(token.strip(), secret, ["HS256"], {"require": ["exp"]}))
    except jwt.InvalidTokenError as error:
        raise _unauthorized(f"The token is not valid: {error}. Get a new one, signed with HS256.") from None
    except ValidationError:
        raise _unauthorized(
            "The token needs `tenant` as a string, and any `principals` and `write` as lists of strings."
        ) from None


def require_local(headers: Headers) -> None:
    """A web page could otherwise reach the server through the browser, under its author's own host name."""
    addresses = [f"//{headers.get('host', '')}", *headers.getlist("origin")]
    try:
        local = all(is_loopback(urlsplit(address).hostname or "") for address in addresses)
    except ValueError:
        local = False
    if not local:
        raise HTTPException(
            400, f"Without {SECRET_VARIABLE} the server answers only as localhost. Call it so."
        )


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _unauthorized(message: str) -> HTTPException:
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
