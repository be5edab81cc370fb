"""A virtual environment for each peer, kept in the cache folder, and a bare environment for its processes."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from memory_workers.settings import Settings

_REQUIREMENTS = Path(__file__).parent.parent / "requirements"


def installed(peer: str, settings: Settings) -> Path:
    """Its interpreter. The first call installs the pinned packages."""
    pins = _REQUIREMENTS / f"{peer}.txt"
    digest = hashlib.sha256(pins.read_bytes() + sys.version.encode()).hexdigest()[:12]
    folder = settings.cache_path / "benchmarks" / f"{peer}-{digest}"
    python, finished = folder / "bin" / "python", folder / "installed"
    with FileLock(f"{folder}.lock"):
        if not finished.exists():
            print(f"Installing {peer} in {folder}", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-deps", "-r", pins], check=True)
            finished.touch()
    return python


def bare_environment(home: Path) -> dict[str, str]:
    """With none of the developer's keys, proxies or endpoints, and with every library's own downloads off."""
    offline = {"HF_HUB_OFFLINE": "1", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "DO_NOT_TRACK": "1"}
    return {"PATH": os.defpath, "HOME": str(home), "LC_ALL": "C.UTF-8", **offline}
