"""Runs the SQL in `sql/`. Nothing else talks to the knowledge base's Postgres."""
