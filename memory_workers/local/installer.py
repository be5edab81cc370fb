"""Run with a prefix, a channel and packages. Progress goes to standard error, the cause of a failure to the output."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler
from filelock import FileLock


def install_once(prefix: Path, channel: str, packages: list[str]) -> None:
    with FileLock(f"{prefix}.lock"):
        if prefix.exists():
            return
        print(f"Installing Postgres, pgvector and Redis into {prefix} (first time only)", file=sys.stderr)
        scratch = Path(f"{prefix}.partial")
        shutil.rmtree(scratch, ignore_errors=True)
        asyncio.run(_install(scratch, prefix, channel, packages))
        os.sync()
        (scratch / "prefix").rename(prefix)
        shutil.rmtree(scratch)


async def _install(scratch: Path, prefix: Path, channel: str, packages: list[str]) -> None:
    gateway = rattler.Gateway(cache_dir=scratch / "index", show_progress=True)
    records = await rattler.solve([channel], packages, gateway, virtual_packages=rattler.VirtualPackage.detect())
    megabytes = sum(record.size or 0 for record in records) / 1e6
    print(f"Downloading {len(records)} packages, {megabytes:.0f} MB", file=sys.stderr)
    await rattler.install(records, scratch / "prefix", cache_dir=scratch / "packages", alternative_target_prefix=prefix)


if __name__ == "__main__":
    try:
        install_once(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
    except KeyboardInterrupt:
        sys.exit(1)
    except Exception as error:  # noqa: BLE001 - rattler's errors have no common base
        print(*str(error).split())
        sys.exit(1)
