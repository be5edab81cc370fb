"""What a query would bring into the prompt, and why."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from memory_workers.web.api.shapes import Text
from memory_workers.web.console.pages import render
from memory_workers.web.console.visits import Viewer

router = APIRouter(prefix="/console")


@router.get("/playground")
def playground(visit: Viewer, user: Text = "") -> Response:
    budget = visit.memory.backend.settings.context_budget
    return render(visit.request, "playground", user=user, query="", session="", budget=budget, context=None)


@router.post("/playground")
def try_query(
    visit: Viewer,
    user: Annotated[str, Form()],
    budget: Annotated[int, Form()],
    query: Annotated[Text, Form()] = "",
    session: Annotated[str, Form()] = "",
) -> Response:
    context = visit.memory.context(user, query, session or None, budget, explain=True)
    return render(visit.request, "playground", user=user, query=query, session=session, budget=budget, context=context)
