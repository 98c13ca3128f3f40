"""From sources to served chunks. Each stage asks Postgres what is outstanding, does it and commits.

scan ─┬─ documents ─┬─ chunks ── embeddings ── publish
      ├─ tables ────┤
      └─ graphs ────┴─ edges
"""
