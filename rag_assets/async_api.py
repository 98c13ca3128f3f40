"""The Python API for asyncio. Each call runs in a thread, so the event loop never waits for it."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Iterable, Mapping
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from rag_assets.api import POOL_SIZE, KnowledgeBase
from rag_assets.viewer import Viewer

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def _in_thread(
    method: Callable[Concatenate[Any, Parameters], Result],
) -> Callable[Concatenate["AsyncViewer", Parameters], Coroutine[object, object, Result]]:
    @wraps(method)
    async def call(self: "AsyncViewer", /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        return await asyncio.to_thread(method, self._blocking, *args, **kwargs)

    return call


class AsyncViewer:
    """Has the methods of `Viewer`, to be awaited."""

    def __init__(self, blocking: Viewer) -> None:
        self._blocking = blocking

    search = _in_thread(Viewer.search)
    records = _in_thread(Viewer.records)
    history = _in_thread(Viewer.history)
    diff = _in_thread(Viewer.diff)
    changes = _in_thread(Viewer.changes)
    neighbors = _in_thread(Viewer.neighbors)
    lineage = _in_thread(Viewer.lineage)
    export = _in_thread(Viewer.export)
    eval = _in_thread(Viewer.eval)
    status = _in_thread(Viewer.status)
    verify = _in_thread(Viewer.verify)
    tenants = _in_thread(Viewer.tenants)
    tenant_id = _in_thread(Viewer.tenant_id)


class AsyncKnowledgeBase(AsyncViewer):
    """Has the methods of `KnowledgeBase`, to be awaited. A cancelled call still runs to its end."""

    _blocking: KnowledgeBase

    @classmethod
    async def from_config(cls, path: str | os.PathLike[str] | None = None) -> Self:
        return cls(await asyncio.to_thread(KnowledgeBase.from_config, path))

    @classmethod
    async def connect(
        cls,
        url: str,
        *,
        pool_size: int = POOL_SIZE,
        embedding: Mapping[str, Any] | None = None,
        rerank: Mapping[str, Any] | None = None,
    ) -> Self:
        return cls(
            await asyncio.to_thread(
                KnowledgeBase.connect, url, pool_size=pool_size, embedding=embedding, rerank=rerank
            )
        )

    def viewed_by(self, principals: Iterable[str], *, history: bool = True) -> AsyncViewer:
        return AsyncViewer(self._blocking.viewed_by(principals, history=history))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    close = _in_thread(KnowledgeBase.close)
    sync = _in_thread(KnowledgeBase.sync)
    put = _in_thread(KnowledgeBase.put)
    delete = _in_thread(KnowledgeBase.delete)
    erase = _in_thread(KnowledgeBase.erase)
    prune = _in_thread(KnowledgeBase.prune)
    remove = _in_thread(KnowledgeBase.remove)
