"""Postgres refuses to run as root, so root runs it as `nobody`."""

import os
from pathlib import Path
from typing import Any

NOBODY = 65534


def hand_over(folder: Path) -> None:
    """Give a folder that is root's to `nobody`. Its top comes last, so an interrupted hand-over is redone."""
    if os.geteuid() == 0 and folder.stat().st_uid == 0:
        for path in [*folder.rglob("*"), folder]:
            os.chown(path, NOBODY, NOBODY, follow_symlinks=False)


def as_owner_of(folder: Path) -> dict[str, Any]:
    """Arguments for `subprocess` that start a program inside the folder, as its owner."""
    if os.geteuid() != 0:
        return {"cwd": folder}
    owner = folder.stat()
    return {"cwd": folder, "user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}


def working_directory() -> str:
    """A path by which such a program reaches its folder, even if the folders above it are closed to it."""
    return "/proc/self/cwd" if os.geteuid() == 0 and Path("/proc/self/cwd").exists() else "."
