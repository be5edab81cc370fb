"""Start-up time and memory: of a process that only records, and of `up` at its defaults."""

import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.conversations import exchange
from benchmarks.paths.commands import run_command
from benchmarks.processes import megabytes
from benchmarks.results import OURS, Row, Target, latency_row, percentile, require, timed
from benchmarks.rig import Rig
from memory_workers import Memory
from memory_workers.local.process import Process, wait_until
from memory_workers.local.services import environment_for
from memory_workers.settings import Settings

_RECORDER = """
import time
began = time.perf_counter()
from memory_workers import Memory
Memory().record("recorder", "chat", "user", "I live in Leeds.")
milliseconds = (time.perf_counter() - began) * 1000
import psutil
print([milliseconds, psutil.Process().memory_info().rss / 2**20])
"""


def footprint(rig: Rig) -> Iterator[Row]:
    folder = rig.new_folder()
    settings = replace(rig.settings, home=str(folder / "home"))
    for start in ("first start", "restart"):
        command = [sys.executable, "-u", "-m", "memory_workers", "up"]
        up = Process("up", command, environment=environment_for(settings), log=folder / start, folder=folder)
        try:
            yield Row(f"up, {start}, until ready", "ms", {OURS: timed(_start, up)[0]})
            if start == "restart":
                yield from _while_up(rig, up, settings)
        finally:
            up.stop(patience=30)
    yield Row("memory-workers demo", "ms", {OURS: run_command(["demo"], environment_for(settings), folder)[0]})


def _start(up: Process) -> None:
    up.start()
    wait_until(lambda: "Ready in" in up.read_log() or not up.running, 180)
    require("Ready in" in up.read_log(), f"`up` did not get ready:\n{up.read_log()[-2000:]}")


def _while_up(rig: Rig, up: Process, settings: Settings) -> Iterator[Row]:
    yield Row("up, idle, with its servers", "MB", {OURS: megabytes(up)})
    with Memory(settings=settings) as memory:
        memory.record("first", "chat", "user", exchange(0, 0).message)
        require(memory.wait(180), "The first turn was not processed.")
        yield Row("up, with the local model loaded", "MB", {OURS: megabytes(up)})
        command = [sys.executable, "-c", _RECORDER]
        runs = [
            json.loads(subprocess.check_output(command, env=environment_for(settings)))
            for _ in range(2 * rig.scale.repeats + 1)
        ]
        require(memory.wait(60) and memory.facts("recorder"), "What was recorded gave no fact.")
    yield latency_row("import and first record()", {OURS: [milliseconds for milliseconds, _ in runs]}, Target(300))
    yield Row("a process that only records", "MB", {OURS: percentile([size for _, size in runs], 50)})
