"""Programs from conda-forge, installed once and shared by all of a user's projects."""

import os
import shutil
import subprocess
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path

from rag_assets.errors import RagAssetsError
from rag_assets.store.embedded import locks

# The newest that match are installed. pgvector 0.8.4 is wanted, for its fixes to the vacuuming of HNSW indexes,
# but not every mirror has it. A change here has everyone install anew.
POSTGRES = ("postgresql 18.*", "pgvector >=0.8.1,<0.9")


def postgres_bin() -> Path:
    """The folder that holds `postgres`, `psql`, `pg_dump` and the rest."""
    return install("postgres", POSTGRES)


def install(name: str, specs: Sequence[str]) -> Path:
    """Install the packages unless they are there already, and return their `bin` folder."""
    prefix = _cache() / f"{name}-{zlib.crc32(repr(sorted(specs)).encode()):08x}"
    complete = prefix / ".complete"
    try:
        if not complete.exists():
            _create_cache()
            with locks.holding(_cache() / f"{name}.lock") as lock:
                if not complete.exists():
                    print(f"Installing {name} into {prefix}. This happens once.", file=sys.stderr)
                    shutil.rmtree(prefix, ignore_errors=True)
                    _run_installer(prefix, specs, lock)
                    complete.touch()
    except OSError as error:
        raise RagAssetsError(
            f"Cannot install {name}: {error}. Set RAG_ASSETS_CACHE to a writable folder with 1 GB free."
        ) from error
    return prefix / "bin"


def _cache() -> Path:
    import platformdirs

    if chosen := os.environ.get("RAG_ASSETS_CACHE"):
        return Path(chosen).absolute()
    # Root's servers run as another user, who cannot look into root's home.
    if os.geteuid() == 0:
        return platformdirs.site_cache_path("rag-assets")
    return platformdirs.user_cache_path("rag-assets")


def _create_cache() -> None:
    if not (cache := _cache()).exists():
        cache.mkdir(parents=True, exist_ok=True)
        cache.chmod(0o755)


def _run_installer(prefix: Path, specs: Sequence[str], lock: int) -> None:
    # A process of its own has its own umask and event loop, and takes the solver's memory with it.
    installer = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("installer.py"), prefix, *specs],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        umask=0o022,
        pass_fds=[lock],
    )
    if installer.returncode:
        cause = " ".join(installer.stderr.split())[-500:] or f"exit status {installer.returncode}"
        raise RagAssetsError(
            f"Cannot install {', '.join(specs)} from conda-forge: {cause}. Check the network and the free "
            f"space in {prefix.parent}, or set `database_url` to use your own Postgres."
        )
