"""The tenant's users."""

from memory_workers.operations.directory import ListedUser, list_users
from memory_workers.web.api.access import Reader, keyed_router
from memory_workers.web.api.shapes import PAGE_SIZE, Cursor, Limit, Page, Text, page_of

router = keyed_router("users")


@router.get("/users")
def users(memory: Reader, prefix: Text = "", limit: Limit = PAGE_SIZE, cursor: Cursor = None) -> Page[ListedUser]:
    """The users whose id starts with `prefix`, in order of id."""
    found = list_users(memory.backend, memory.tenant, prefix=prefix, after=cursor or "", limit=limit + 1)
    return page_of(found, limit, lambda user: user.user_id)
