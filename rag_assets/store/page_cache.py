"""Keeps what OCR has read, for one tenant."""

from rag_assets.store.database import Database
from rag_assets.store.queries import ocr_pages


class StoredPages:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, digest: str) -> str | None:
        return ocr_pages.ocr_page(self._db, digest=digest)

    def put(self, digest: str, text: str) -> None:
        ocr_pages.save_ocr_page(self._db, digest=digest, text=text)
