"""Who is calling: the claims of a bearer token, or, with no secret, someone at this machine."""

from collections.abc import Sequence
from dataclasses import dataclass

from starlette.exceptions import HTTPException

from rag_assets.api import KnowledgeBase
from rag_assets.errors import UsageError
from rag_assets.server.tokens import SECRET_VARIABLE, Claims
from rag_assets.viewer import Viewer


@dataclass(frozen=True)
class Caller:
    """With no `claims`, the server has no secret."""

    kb: KnowledgeBase
    claims: Claims | None
    show_all: bool = False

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
        """With a token, a caller may ask to see less, never more."""
        if self.claims is None:
            return self.kb if self.show_all and not asked else self.kb.viewed_by(asked)
        if not set(asked) <= {"", *self.claims.principals}:
            raise HTTPException(403, "The token does not hold that principal. Leave `principal` out.")
        return self.kb.viewed_by(asked or self.claims.principals, history=self.claims.history)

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
