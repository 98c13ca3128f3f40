"""Refusals that name the limit to raise."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rag_assets.errors import InputError

if TYPE_CHECKING:
    from rag_assets.config.settings import Limits

MEGABYTE = 2**20
# Values are read recursively, so this holds whatever `limits.max_nesting` says.
DEEPEST_NESTING = 250


def check_size(path: Path, limits: Limits, setting: Literal["max_table_mb", "max_document_mb"]) -> None:
    allowed = getattr(limits, setting)
    if path.stat().st_size > allowed * MEGABYTE:
        raise InputError(f"The file is larger than {allowed} MB. Split it, or raise `limits.{setting}`.")


def check_unpacked_size(size: int, limits: Limits) -> None:
    if size > limits.max_unpacked_mb * MEGABYTE:
        raise InputError(
            f"The file unpacks to more than {limits.max_unpacked_mb} MB. "
            "Split it, or raise `limits.max_unpacked_mb`."
        )


def max_nesting(limits: Limits) -> int:
    return min(limits.max_nesting, DEEPEST_NESTING)


def too_deep(limits: Limits) -> InputError:
    return InputError(
        f"Values are nested more than {max_nesting(limits)} deep. Flatten them, or raise "
        f"`limits.max_nesting` (up to {DEEPEST_NESTING})."
    )
