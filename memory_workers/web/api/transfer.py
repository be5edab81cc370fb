"""Export and import, as JSON Lines."""

from itertools import chain, islice
from tempfile import TemporaryFile

import msgspec
from fastapi import Request
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from memory_workers.maintenance.transfer import Imported, export_memory, import_memory, read_export
from memory_workers.web.api.access import Editor, Reader, keyed_router
from memory_workers.web.api.shapes import Id

router = keyed_router("transfer")

_RECORDS_A_CHUNK = 500
_JSON_LINES = "application/jsonl"
_CONTENT = {media_type: {"schema": {"type": "string"}} for media_type in (_JSON_LINES, "text/plain")}


@router.get("/export", response_class=StreamingResponse, responses={200: {"content": {_JSON_LINES: {}}}})
def export(memory: Reader, user_id: Id | None = None) -> StreamingResponse:
    """One user's memory or the whole tenant's, with history and sources."""
    records, encoder = export_memory(memory.backend, memory.tenant, user_id), msgspec.json.Encoder()
    chunks = iter(lambda: encoder.encode_lines(islice(records, _RECORDS_A_CHUNK)), b"")
    first = next(chunks, b"")  # read now, while an outage can still be told by the status
    return StreamingResponse(chain([first], chunks), media_type=_JSON_LINES)


@router.post("/import", openapi_extra={"requestBody": {"content": _CONTENT}})
async def import_export(memory: Editor, request: Request) -> Imported:
    """Reads an export into the key's tenant. After an error, the same import can be sent again."""
    request.state.body_limit = memory.backend.settings.http_import_megabytes * 1_000_000
    with TemporaryFile() as file:
        async for chunk in request.stream():
            file.write(chunk)
        file.seek(0)
        return await run_in_threadpool(import_memory, memory.backend, memory.tenant, read_export(file))
