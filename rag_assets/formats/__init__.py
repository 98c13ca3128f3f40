"""Readers of users' files. Each kind has a registry of formats, by file extension."""
