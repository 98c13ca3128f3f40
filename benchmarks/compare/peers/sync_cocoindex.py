"""Sync a folder of Markdown files into pgvector once, with CocoIndex."""

import asyncio
import os
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated

os.environ["COCOINDEX_DISABLE_USAGE_TRACKING"] = "1"  # on by default; must precede the import

import asyncpg
import cocoindex as coco
import numpy as np
from cocoindex.connectors import localfs, postgres
from cocoindex.ops.text import RecursiveSplitter
from cocoindex.resources.file import PatternFilePathMatcher
from cocoindex.resources.id import IdGenerator
from cocoindex.resources.schema import VectorSchema
from common import API_KEY, BATCH_SIZE, CHUNK_CHARACTERS, MODEL, parse_args
from numpy.typing import NDArray

if TYPE_CHECKING:
    from openai import AsyncOpenAI

ARGS = parse_args(__doc__)
DATABASE = coco.ContextKey[asyncpg.Pool]("database")
SPLITTER = RecursiveSplitter()
VECTOR = VectorSchema(dtype=np.dtype(np.float32), size=ARGS.dimensions)


@dataclass
class Row:
    id: int
    source: str
    text: str
    embedding: Annotated[NDArray[np.float32], VECTOR]


@coco.lifespan
async def lifespan(builder: coco.EnvironmentBuilder) -> AsyncIterator[None]:
    builder.settings.db_path = ARGS.state_dir / "cocoindex"
    async with asyncpg.create_pool(ARGS.database_url, min_size=1) as pool:
        builder.provide(DATABASE, pool)
        yield


@cache
def client() -> "AsyncOpenAI":
    from openai import AsyncOpenAI  # a slow import, which a run with nothing to embed can skip

    return AsyncOpenAI(base_url=ARGS.base_url, api_key=API_KEY)


@coco.fn.as_async(batching=True, max_batch_size=BATCH_SIZE)
async def embed_batched(texts: list[str]) -> list[NDArray[np.float32]]:
    reply = await client().embeddings.create(model=MODEL, input=texts, dimensions=ARGS.dimensions)
    items = sorted(reply.data, key=lambda item: item.index)
    return [np.array(item.embedding, dtype=np.float32) for item in items]


@coco.fn(memo=True)
async def embed(text: str) -> NDArray[np.float32]:
    return await embed_batched(text)


@coco.fn(memo=True)
async def sync_file(file: localfs.File, table: postgres.TableTarget[Row]) -> None:
    chunks = SPLITTER.split(await file.read_text(), CHUNK_CHARACTERS, chunk_overlap=0, language="markdown")
    texts = [chunk.text for chunk in chunks]
    source, ids = str(file.file_path.path), IdGenerator()
    for text, vector in zip(texts, await coco.map(embed, texts), strict=True):
        table.declare_row(row=Row(await ids.next_id(text), source, text, vector))


@coco.fn
async def sync_folder() -> None:
    schema = await postgres.TableSchema.from_class(Row, primary_key=["id"])
    table = await postgres.mount_table_target(DATABASE, "chunks", schema)
    matcher = PatternFilePathMatcher(included_patterns=["**/*.md"])
    files = localfs.walk_dir(ARGS.folder, recursive=True, path_matcher=matcher)
    await (await coco.mount_each(sync_file, files.items(), table)).ready()
    table.declare_vector_index(column="embedding", metric="cosine", method="hnsw")


async def main() -> None:
    async with coco.runtime():
        update = coco.App("bench", sync_folder).update()
        await update.result()
        stats = update.stats()
    if stats and stats.total.num_errors:  # a file that fails is only logged
        raise SystemExit(f"{stats.total.num_errors} components failed")


if __name__ == "__main__":
    asyncio.run(main())
