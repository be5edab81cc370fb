"""The assistant's question before each user turn: masking judges a bare answer by it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import text

from memory_workers.backend import Backend
from memory_workers.intake.entries import Arrival
from memory_workers.models.bulk import as_json
from memory_workers.sessions.keys import SessionKeys
from memory_workers.sessions.window import read_sessions
from memory_workers.users import User

_LONGEST_ANSWER_CHARACTERS = 200

_STORED_QUESTIONS = text("""
    SELECT asked.tenant, asked.user_id, asked.session_id, question.at, question.content
    FROM json_to_recordset(CAST(:asked AS json)) AS asked (tenant text, user_id text, session_id text, at timestamptz),
    LATERAL (
        SELECT at, role, content FROM turns
        WHERE owner_id = (SELECT id FROM owners WHERE tenant = asked.tenant AND user_id = asked.user_id)
          AND session_id = asked.session_id AND at <= asked.at
        ORDER BY at DESC, id DESC LIMIT 3
    ) question
    WHERE question.role = 'assistant'
""")

_Session = tuple[User, str]


def questions_before(backend: Backend, arrivals: Sequence[Arrival]) -> dict[str, str]:
    """By entry id. The question is in this batch, or stored, or with another intake and so only in the window."""
    answers = [
        arrival
        for arrival in arrivals
        if arrival.event.role == "user" and len(arrival.event.content) <= _LONGEST_ANSWER_CHARACTERS
    ]
    if not answers:
        return {}
    asked = _stored(backend, answers)
    sessions = list({_session(answer) for answer in answers if not answer.entry.bulk})
    windows = read_sessions(backend.redis, [SessionKeys.of(*session) for session in sessions])
    for session, window in zip(sessions, windows, strict=True):
        asked[session] += [(turn.at, turn.content) for turn in window.turns if turn.role == "assistant"]

    questions, wanted = {}, {answer.entry.id for answer in answers}
    for arrival in sorted(arrivals, key=lambda arrival: arrival.at):
        if arrival.event.role == "assistant":
            asked[_session(arrival)].append((arrival.at, arrival.event.content))
        elif arrival.entry.id in wanted:
            earlier = [question for question in reversed(asked[_session(arrival)]) if question[0] <= arrival.at]
            questions[arrival.entry.id] = max(earlier, key=lambda question: question[0])[1] if earlier else ""
    return questions


def _stored(backend: Backend, answers: Sequence[Arrival]) -> dict[_Session, list[tuple[datetime, str]]]:
    given = [
        {"tenant": a.user.tenant, "user_id": a.user.user_id, "session_id": a.event.session_id, "at": a.at}
        for a in answers
    ]
    asked = defaultdict(list)
    with backend.connect() as connection:
        for row in connection.execute(_STORED_QUESTIONS, {"asked": as_json(given)}):
            asked[User(row.tenant, row.user_id), row.session_id].append((row.at, row.content))
    return asked


def _session(arrival: Arrival) -> _Session:
    return arrival.user, arrival.event.session_id
