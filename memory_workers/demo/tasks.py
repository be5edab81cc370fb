"""The demo's task run, which is the example of a return."""

from memory_workers.returns_example.story import STEP_MODULE, show_resumed_run

__all__ = ["STEP_MODULE", "show_resumed_run"]
