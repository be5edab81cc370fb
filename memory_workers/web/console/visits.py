"""Sign-ins. The cookie holds a random token and never the key; Redis knows which key it stands for."""

import hmac
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from fastapi import Depends, Request, Response
from starlette.concurrency import run_in_threadpool

from memory_workers.client import Memory
from memory_workers.connections.redis import NAMESPACE
from memory_workers.operations.keys import Key, digest_of
from memory_workers.web.console.addresses import here, with_query
from memory_workers.web.console.outcomes import FormOutcome, Outcomes
from memory_workers.web.problems import TurnedAway


@dataclass(frozen=True)
class Visitor:
    request: Request
    key: Key
    memory: Memory
    """Of the key's tenant, or for an operator, of the tenant that the address names."""
    everyone: bool
    """An operator is looking at all tenants at once."""
    form_token: str

    @property
    def tenant_shown(self) -> str | None:
        return None if self.everyone else self.memory.tenant

    @cached_property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.memory.backend.redis, self.request.cookies[_cookie_name(self.request)])

    @cached_property
    def outcome(self) -> FormOutcome:
        """Of the form that led to this page."""
        return self.outcomes.read(self.request.query_params.get("outcome", ""))

    def link(self, page: str, **query: object) -> str:
        """The tenant travels in the address and not in the session, so that two tabs cannot mix two tenants up."""
        tenant = query.pop("tenant", None) or self.memory.tenant
        path = f"/console/{page}" if page else "/"
        return with_query(path, tenant=None if tenant == self.key.tenant else tenant, **query)

    def errand(self, page: str, **query: object) -> str:
        """A link that comes back to the present page when it is done."""
        return self.link(page, **query, back=here(self.request))


def open_session(request: Request, response: Response, key_digest: str, token: str) -> None:
    backend = request.state.memory.backend
    seconds = max(int(backend.settings.console_session_hours * 3600), 1)
    backend.redis.set(_redis_key(token), key_digest, ex=seconds)
    secure = request.headers.get("origin", "").startswith("https:") or request.url.scheme == "https"
    response.set_cookie(_cookie_name(request), token, seconds, httponly=True, samesite="lax", secure=secure)


def close_session(request: Request, response: Response) -> None:
    request.state.memory.backend.redis.delete(_redis_key(request.cookies[_cookie_name(request)]))
    response.delete_cookie(_cookie_name(request))


async def read_form(request: Request) -> dict[str, list[str]]:
    """Its fields without the secrets. An error page finds them in `request.state.typed`."""
    _refuse_other_sites(request)
    form = await request.form()
    typed = {name: list(map(str, form.getlist(name))) for name in form if name not in ("key", "form_token")}
    request.state.typed = typed
    return typed


def _refuse_other_sites(request: Request) -> None:
    """Browsers say where a form was; this also guards signing in, which has no token yet."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    if site:
        foreign = site not in ("same-origin", "none")
    else:
        ours = request.headers.get("host"), request.headers.get("x-forwarded-host")
        foreign = origin is not None and origin.partition("://")[2] not in ours
    if foreign:
        raise TurnedAway(403, "This form was sent from another site.")


async def _visit(request: Request, tenant: str = "", everyone: bool = False) -> Visitor:
    if request.method == "POST":
        await read_form(request)
    token, memory = request.cookies.get(_cookie_name(request), ""), request.state.memory
    key_digest = token and await run_in_threadpool(memory.backend.redis.get, _redis_key(token))
    if not key_digest:
        raise TurnedAway(401, "Sign in first.")
    key = await request.state.keyring.admit(key_digest.decode())
    tenant = tenant.strip() or key.tenant
    if (everyone or tenant != key.tenant) and not key.may("operate"):
        raise TurnedAway(403, "Only an operator's key opens another tenant.")
    visit = request.state.visit = Visitor(request, key, memory.for_tenant(tenant), everyone, digest_of(f"form {token}"))
    if request.method == "POST":
        sent = str((await request.form()).get("form_token"))
        if not hmac.compare_digest(digest_of(sent), digest_of(visit.form_token)):
            raise TurnedAway(403, "This form is out of date. Go back, reload the page and try again.")
    return visit


Viewer = Annotated[Visitor, Depends(_visit)]


async def _editing(visit: Viewer) -> Visitor:
    if not visit.key.may("edit"):
        raise TurnedAway(403, "This key may only read.")
    return visit


Editor = Annotated[Visitor, Depends(_editing)]


def _cookie_name(request: Request) -> str:
    """Cookies ignore ports, and several systems may run on one host."""
    return f"memory_workers_{digest_of(request.headers.get('host', ''))[:8]}"


def _redis_key(token: str) -> str:
    return f"{NAMESPACE}console:{digest_of(token)}"
