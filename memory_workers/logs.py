"""Structured logs that carry ids and counts, never a user's words."""

import logging
import sys
import traceback
from pathlib import Path

import structlog
from structlog.typing import EventDict, Processor

from memory_workers.errors import MemoryWorkersError

# Bound to the standard library's logger, so that an application that embeds the client keeps control of its output.
logging.getLogger("memory_workers").addHandler(logging.NullHandler())
log: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    logging.getLogger("memory_workers"),
    processors=[structlog.stdlib.filter_by_level, structlog.stdlib.render_to_log_kwargs],
    wrapper_class=structlog.stdlib.BoundLogger,
)


def describe(error: BaseException) -> str:
    """Our own messages are safe to show. Any other may quote its input, so it gives way to its type and place."""
    if isinstance(error, MemoryWorkersError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    ours = [frame for frame in frames if "memory_workers" in frame.filename] or frames
    places = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in ours[-3:])
    return f"{type(error).__name__} at {places}"


def configure_logging(level: str) -> None:
    """For our own processes: readable lines on a terminal, JSON elsewhere."""
    renderer: Processor = (
        structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=renderer,
            foreign_pre_chain=[
                structlog.stdlib.add_log_level,
                structlog.stdlib.add_logger_name,
                structlog.processors.TimeStamper("iso"),
                _with_our_fields,
                _without_exception_text,
            ],
        )
    )
    # Libraries stay at WARNING: below it, the HTTP and SQL clients log what they send.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("memory_workers").setLevel(level.upper())


def _with_our_fields(logger: logging.Logger, method: str, entry: EventDict) -> EventDict:
    return structlog.stdlib.ExtraAdder()(logger, method, entry) if entry["logger"] == "memory_workers" else entry


def _without_exception_text(_logger: object, _method: str, entry: EventDict) -> EventDict:
    if (raised := entry.pop("exc_info", None)) and raised[1] is not None:
        entry["error"] = describe(raised[1])
    return entry
