"""The tables. Every row about a user hangs from `owners`, so that deleting that row erases the user."""

import importlib
import pkgutil

from sqlalchemy import MetaData

from memory_workers.models.base import Base


def complete_metadata() -> MetaData:
    """The metadata with every table in it, whichever of them the caller has imported."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return Base.metadata
