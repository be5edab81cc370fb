"""Starts a whole system on scratch data, and plays a return whose worker is killed just after the refund."""

from rich.console import Console

from memory_workers import Memory
from memory_workers.local.scratch import scratch_system
from memory_workers.returns_example import story

if __name__ == "__main__":
    with scratch_system(**story.SETTINGS) as settings, Memory(settings=settings) as memory:
        story.show_resumed_run(memory, Console())
