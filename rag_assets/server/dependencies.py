"""What a route is given about its request."""

from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.security import HTTPBearer

from rag_assets.server.callers import Caller


# The gate has read the token already. This names it in the schema.
async def _caller(request: Request, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]) -> Caller:
    caller: Caller = request.state.caller
    return caller


CurrentCaller = Annotated[Caller, Depends(_caller)]
TenantName = Annotated[str, Path(max_length=200, description="Its name or id.")]
