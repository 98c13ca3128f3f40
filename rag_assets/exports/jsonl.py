"""JSON Lines: each record whole, as `records --json` gives it."""

import re
from pathlib import Path

from rag_assets.exports import Records
from rag_assets.exports.layout import as_json

# JSON allows these in a string, but some programs end a line at them.
LINE_SEPARATORS = re.compile("[\x85\u2028\u2029]")


def write(records: Records, kind: str, path: Path) -> int:
    count = 0
    with path.open("w", encoding="utf-8", newline="") as file:
        for record in records():
            file.write(LINE_SEPARATORS.sub(lambda found: f"\\u{ord(found[0]):04x}", as_json(record)) + "\n")
            count += 1
    return count
