"""JSON Lines: each record whole, as `records --json` gives it."""

from pathlib import Path

from rag_assets.exports import Records
from rag_assets.exports.layout import as_json

# JSON allows these in a string, but some programs end a line at them.
LINE_SEPARATORS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def write(records: Records, kind: str, path: Path) -> int:
    count = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for record in records():
            file.write(as_json(record).translate(LINE_SEPARATORS) + "\n")
            count += 1
    return count
