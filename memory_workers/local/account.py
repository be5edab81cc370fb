"""The account that runs Postgres: the current one, or `nobody` under root, which Postgres refuses to be."""

import os
import pwd
import subprocess
from pathlib import Path
from typing import Any

from memory_workers.errors import Misconfigured
from memory_workers.settings import PREFIX


def as_postgres() -> dict[str, Any]:
    """Options for `subprocess`."""
    if os.geteuid() != 0:
        return {}
    try:
        nobody = pwd.getpwnam("nobody")
    except KeyError:
        raise Misconfigured("Postgres refuses root, and there is no `nobody`. Run as another account.") from None
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def give_to_postgres(path: Path) -> None:
    if account := as_postgres():
        os.chown(path, account["user"], account["group"])


def make_folder(folder: Path, setting: str) -> None:
    """Makes what is missing of the path. Under root, others may pass through the new folders, but not list them."""
    mode = 0o711 if os.geteuid() == 0 else 0o700
    try:
        for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            missing.mkdir(exist_ok=True)
            missing.chmod(mode)
    except OSError as error:
        raise Misconfigured(f"Cannot make {folder}: {error.strerror}. Set {PREFIX}{setting} elsewhere.") from None
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise Misconfigured(f"{folder} is not a folder that this account may write to. Set {PREFIX}{setting}.")


def require_reachable(folder: Path, setting: str) -> None:
    if not (account := as_postgres()):
        return
    for path in reversed((folder.resolve(), *folder.resolve().parents)):
        if subprocess.run(["test", "-x", path], **account).returncode:
            raise Misconfigured(
                f"Under root, Postgres runs as `nobody`, who may not enter {path}. "
                f"Set {PREFIX}{setting} to a folder outside it, or allow passage with `chmod o+x {path}`."
            )
