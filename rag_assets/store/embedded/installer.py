"""A script that installs conda-forge packages: `installer.py PREFIX SPEC...`."""

import asyncio
import os
import sys
from pathlib import Path


async def install(prefix: Path, specs: list[str]) -> None:
    import rattler

    downloads = prefix.parent / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
    except Exception as error:
        sys.exit(str(error))
    # Rattler's threads may outlive the interpreter's shutdown, and turn a success into a crash.
    os._exit(0)
