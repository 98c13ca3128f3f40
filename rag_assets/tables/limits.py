"""Refusals that name the limit to raise."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rag_assets.errors import InputError

if TYPE_CHECKING:
    from rag_assets.config.settings import Limits

MEGABYTE = 1_000_000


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


def too_deep(limits: Limits) -> InputError:
    return InputError(
        f"Values are nested more than {limits.max_nesting} deep. Flatten them, or raise `limits.max_nesting`."
    )
