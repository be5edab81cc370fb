"""A user's or a tenant's memory as records that JSON Lines can carry. docs/export.md describes them."""

from memory_workers.maintenance.transfer.lines import read_export
from memory_workers.maintenance.transfer.reading import export_memory
from memory_workers.maintenance.transfer.writing import Imported, import_memory

__all__ = ["Imported", "export_memory", "import_memory", "read_export"]
