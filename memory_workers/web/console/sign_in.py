"""Signing in and out."""

import secrets
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool

from memory_workers.operations.keys import digest_of
from memory_workers.web.console.addresses import way_back, with_query
from memory_workers.web.console.outcomes import FormOutcome, Outcomes
from memory_workers.web.console.visits import Viewer, close_session, open_session, read_form
from memory_workers.web.problems import TurnedAway

router = APIRouter(prefix="/console")

_NOT_SENT = "Your sign-in had ended, so this was not sent. Send it again."


@router.post("/sign-in")
async def sign_in(request: Request, key: Annotated[str, Form()] = "") -> Response:
    """A form that was sent after the last sign-in ended comes along, and is shown again as it was filled in."""
    typed, digest = await read_form(request), digest_of(key.strip())
    if not (await request.state.keyring.admit(digest)).may("read"):
        raise TurnedAway(401, "This key may not read.")
    address, token = way_back(request), secrets.token_urlsafe(32)
    if "form" in typed:
        outcomes, name = Outcomes(request.state.memory.backend.redis, token), secrets.token_hex(16)
        await run_in_threadpool(outcomes.write, name, FormOutcome(mistake=_NOT_SENT, typed=typed))
        address = with_query(address, outcome=name) + "#mistake"
    response = RedirectResponse(address, 303)
    await run_in_threadpool(open_session, request, response, digest, token)
    return response


@router.post("/sign-out")
def sign_out(visit: Viewer) -> Response:
    response = RedirectResponse("/", 303)
    close_session(visit.request, response)
    return response
