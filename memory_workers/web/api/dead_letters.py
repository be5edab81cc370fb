"""The tenant's own dead letters."""

from memory_workers.errors import NotFound
from memory_workers.inbox import dead_letters
from memory_workers.inbox.dead_letters import DeadLetter
from memory_workers.web.api.access import Editor, Reader, keyed_router
from memory_workers.web.api.shapes import PAGE_SIZE, Limit, Page, Serial, page_of

router = keyed_router("dead letters")


@router.get("/dead-letters")
def list_dead_letters(memory: Reader, limit: Limit = PAGE_SIZE, cursor: Serial | None = None) -> Page[DeadLetter]:
    """What could not be processed, newest first."""
    with memory.backend.connect() as connection:
        letters = dead_letters.list_dead_letters(connection, tenant=memory.tenant, before=cursor, limit=limit + 1)
    return page_of(letters, limit, lambda letter: letter.id)


@router.post("/dead-letters/{letter_id}/replay", status_code=204)
def replay_dead_letter(memory: Editor, letter_id: Serial) -> None:
    """Tries a failed job again."""
    if not dead_letters.replay(memory.backend, [letter_id], tenant=memory.tenant):
        raise NotFound("There is no failed job with that id. An invalid event must be published again, corrected.")


@router.delete("/dead-letters/{letter_id}", status_code=204)
def discard_dead_letter(memory: Editor, letter_id: Serial) -> None:
    """Deletes a dead letter."""
    if not dead_letters.discard(memory.backend, [letter_id], tenant=memory.tenant):
        raise NotFound("There is no dead letter with that id.")
