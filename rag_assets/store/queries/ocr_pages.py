"""What OCR has read."""

from rag_assets.store.database import Database
from rag_assets.store.queries import query


@query
def ocr_page(db: Database, *, digest: str) -> str | None: ...


@query
def save_ocr_page(db: Database, *, digest: str, text: str) -> None: ...
