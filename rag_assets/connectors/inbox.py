"""Documents and rows that were pushed with `put` and `delete`. A sync reads only what came since the last."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rag_assets.config.sources import TableSource
from rag_assets.connectors.base import Connector, Content, Item, Listing, Scan
from rag_assets.connectors.given import PackedDocument, entries_of, parser_of, row_reader
from rag_assets.connectors.spool import Spool
from rag_assets.parsed import Deletion, Entry, Json, key_of
from rag_assets.store.queries import inbox, items

PARSER = "push/1"


class PushedDocuments(Connector):
    """Each document is an item."""

    default_poll_interval = timedelta(0)

    def scan(self, request: Scan) -> Listing:
        resumed = request.cursor if request.depth != "full" and not request.settings_changed else None
        after = resumed["after"] if resumed else 0
        pushed = inbox.pushed_keys(self.context.db, source=self.source.name, after=after)
        return Listing(
            [
                Item(key, checksum, parser_of(key, self.source, self.context.folder))
                for _, key, _, checksum in pushed
                if checksum
            ],
            complete=resumed is None,
            deleted=[document.key for document in pushed if document.gone == "deleted"],
            missing=[document.key for document in pushed if document.gone == "missing"],
            cursor={"after": max((document.sequence for document in pushed), default=after)},
        )

    @contextmanager
    def read(self, item: Item, column_types: Json) -> Iterator[Content]:
        pushed = inbox.pushed_document(self.context.db, source=self.source.name, key=item.path)
        if pushed and not pushed.gone:
            given = PackedDocument(item.path, pushed.fields, pushed.content)
            yield Content(entries_of(given, self.document_reader), pushed.checksum, item.path)
            return
        # It went after the scan, so this notes what the next scan would.
        gone = pushed.gone if pushed and pushed.gone else "deleted"
        items.mark_items_gone(self.context.db, source=self.source.name, paths=[item.path], gone=gone)
        yield Content([], item.checksum, item.path)


class PushedRows(Connector):
    """All the rows are one item, whose checksum and cursor are the number of the latest push."""

    source: TableSource
    default_poll_interval = timedelta(0)

    def scan(self, request: Scan) -> Listing:
        latest = inbox.last_push(self.context.db, source=self.source.name)
        known = request.known_items().get("pushed")
        return Listing(
            [Item("pushed", str(latest), PARSER, cursor=known.cursor if known else None)], complete=True
        )

    @contextmanager
    def read(self, item: Item, column_types: Json) -> Iterator[Content]:
        latest = item.cursor["after"] if item.cursor else 0
        read_row = row_reader(self.source, column_types)

        def entries() -> Iterator[Entry]:
            nonlocal latest
            pushed = inbox.pushed_rows(self.context.db, source=self.source.name, after=latest)
            for number, row in enumerate(pushed, 1):
                latest = row.sequence
                if row.fields is None:
                    yield Deletion(key_of(row.key, len(self.source.key)), by_name=row.gone == "deleted")
                else:
                    yield read_row(number, row.fields)

        # The connection cannot fetch while it is staging.
        spool = Spool[Entry](self.resources)
        spool.extend(entries())
        yield Content(spool, str(latest), None, complete=item.cursor is None, cursor={"after": latest})
