"""The built wheel, installed away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.support.up import Up

ROOT = Path(__file__).parents[2]
INSTALLED_AS = {
    "memory_workers": "memory_workers",
    "tasks": "memory_workers/tasks",
    "models": "memory_workers/models",
    "alembic": "memory_workers/migrations",
}
JOB = """
import memory_workers
memory = memory_workers.Memory()
memory.record("u", "s", "user", "I live in Leeds.")
assert memory.wait(timeout=120)
print(memory_workers.__file__, *[fact.value for fact in memory.facts("u")], sep="\\n")
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a copy, so that no leftover of an earlier build can stand in for a missing file."""
    source = tmp_path_factory.mktemp("source")
    for folder in INSTALLED_AS:
        shutil.copytree(ROOT / folder, source / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "NOTICE"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "--wheel", source], check=True)
    (built,) = (source / "dist").glob("*.whl")
    return built


def install(wheel, folder):
    """Dependencies come from this environment. Its .pth files are not read, so the checkout stays out of sight."""
    venv.create(folder, symlinks=True)
    python = folder / "bin" / "python"
    (site_packages,) = folder.glob("lib/*/site-packages")
    options = ["--no-deps", "--no-index", "--no-compile", "--quiet"]
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", *options, wheel], check=True)
    (site_packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return python


def test_the_wheel_holds_every_source_file_and_no_other_top_level_name(wheel):
    sources = {
        f"{installed}/{path.relative_to(ROOT / folder)}"
        for folder, installed in INSTALLED_AS.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == sources


def test_the_installed_wheel_migrates_and_serves_an_operators_own_servers(wheel, stores, scratch):
    python = install(wheel, scratch / "environment")
    with stores.fresh(migrated=False) as urls, Up(scratch, [python.with_name("memory-workers")], **urls) as up:
        origin, city = up.run(python, "-c", JOB).stdout.splitlines()
        assert not (up.settings.home_path / "postgres").exists()
        up.process.terminate()
        assert up.process.wait(30) == 0
    assert Path(origin).is_relative_to(scratch)
    assert city == "Leeds"
