"""CPU time and memory of processes, each with all that it started."""

from collections.abc import Mapping
from contextlib import suppress

import psutil

from memory_workers.local.process import Process


def cpu_seconds(processes: Mapping[str, Process]) -> dict[str, float]:
    """So far, by name, with this process's own as `caller`."""
    spent = {"caller": sum(psutil.Process().cpu_times()[:2])}
    for name, process in processes.items():
        spent[name] = 0
        for member in _family(process):
            with suppress(psutil.NoSuchProcess):
                spent[name] += sum(member.cpu_times()[:4])  # with its children that have ended
    return spent


def megabytes(process: Process) -> float:
    """Proportional set size, which counts a shared page once."""
    total = 0
    for member in _family(process):
        with suppress(psutil.NoSuchProcess):
            memory = member.memory_full_info()
            total += getattr(memory, "pss", memory.uss)  # only Linux has the first
    return total / 2**20


def _family(process: Process) -> list[psutil.Process]:
    if process.pid is None:
        return []
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]
