"""The model stage: one call for a batch of one user's turns, and the gate on its reply."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import Connection, text

from memory_workers.backend import Backend
from memory_workers.errors import Misconfigured, ProviderUnavailable
from memory_workers.extraction.claims import Reading
from memory_workers.extraction.gate import judge
from memory_workers.extraction.model.prompt import Prompt, build_prompt
from memory_workers.extraction.model.related import Known, related_facts
from memory_workers.extraction.model.reply import read_proposals
from memory_workers.extraction.rules import is_trivial
from memory_workers.extraction.slots import load_slots
from memory_workers.inbox.jobs import Owed, estimate_tokens
from memory_workers.inbox.leases import Batch, Limits
from memory_workers.inbox.neighbours import with_neighbours
from memory_workers.settings import Settings
from memory_workers.stages.model_calls import ask_model
from memory_workers.stages.readings import Readings, apply_readings, count_readings
from memory_workers.stages.stage import Outcome, Stage
from memory_workers.turns import Turn

_MOST_TURNS = 20

# A fact that rests only on an earlier model reading of these same turns is left out. That reading is about to be
# replaced, and a model that saw the fact as known would not give it again.
_KNOWN = text("""
    SELECT subject, slot, value, key, text, kind, importance, pinned, session_id, sources FROM facts f
    WHERE owner_id = :owner_id AND state IN ('active', 'pending') AND (
        NOT sources <@ CAST(:event_ids AS text[]) OR EXISTS (
            SELECT FROM claims WHERE turn_id = ANY(:turn_ids) AND fact_id = f.id AND extractor <> 'model'
        )
    )
    ORDER BY sources && CAST(:event_ids AS text[]) DESC, last_mentioned_at DESC, slot, key LIMIT 200
""")
_BURIED = text("SELECT turn_id FROM dead_letters WHERE owner_id = :owner_id AND stage = 'model'")


class Estimate(NamedTuple):
    calls: int
    prompt_tokens: int


def estimate_prompts(settings: Settings, turns: Iterable[Turn]) -> Estimate:
    """What reading these turns as a backlog would cost, related facts aside. Give the assistant's turns too."""
    by_owner: dict[int, list[Turn]] = defaultdict(list)
    for turn in sorted(turns, key=lambda turn: (turn.at, turn.id)):
        by_owner[turn.owner_id].append(turn)
    slots, sizes = load_slots(settings.slots_file), []
    for owned in by_owner.values():
        for run, to_read in _as_batches(owned, settings.llm_batch_tokens):
            sessions: dict[str, list[Turn]] = defaultdict(list)
            for turn in run:
                sessions[turn.session_id].append(turn)
            sizes.append(build_prompt(list(sessions.values()), to_read, [], slots, settings.llm_batch_tokens).tokens)
    return Estimate(len(sizes), sum(sizes))


def _as_batches(turns: Sequence[Turn], most_tokens: int) -> Iterator[tuple[Sequence[Turn], set[int]]]:
    start = tokens = 0
    to_read: set[int] = set()
    for index, turn in enumerate(turns):
        if turn.kind == "turn" and turn.role == "user" and not is_trivial(turn.content):
            if to_read and (len(to_read) == _MOST_TURNS or tokens + estimate_tokens(turn.content) > most_tokens):
                yield turns[start:index], to_read
                start, tokens, to_read = max(index - 2, 0), 0, set()
            to_read.add(turn.id)
            tokens += estimate_tokens(turn.content)
    if to_read:
        yield turns[start:], to_read


def _prepare(backend: Backend, batch: Batch) -> Outcome[tuple[Turn, Reading]]:
    turns = [turn for turn in batch.turns if turn.role == "user" and turn.content]
    if not turns:
        return Outcome([])
    with backend.connect() as connection:
        prompt = _load_prompt(connection, backend.settings, turns, batch.attempt)
    try:
        completion = ask_model(
            backend,
            prompt.instructions,
            prompt.data,
            purpose="extraction",
            owner_id=turns[0].owner_id,
            turns=len(turns),
        )
    except Misconfigured as error:
        raise ProviderUnavailable(str(error)) from None  # no turn is to blame, so none may use up its attempts
    readings = judge(read_proposals(completion), prompt, load_slots(backend.settings.slots_file))
    return Outcome(readings, count_readings("model", readings))


def _write(connection: Connection, backend: Backend, readings: Readings) -> list[Owed]:
    return apply_readings(connection, backend, "model", readings)


def _load_prompt(connection: Connection, settings: Settings, turns: Sequence[Turn], attempt: int) -> Prompt:
    """A service that refuses a turn also refuses it as context, and the facts read from it, so retries show less."""
    slots, ids = load_slots(settings.slots_file), [turn.id for turn in turns]
    whose = {"owner_id": turns[0].owner_id, "turn_ids": ids, "event_ids": [turn.event_id for turn in turns]}
    known = [Known(**row) for row in connection.execute(_KNOWN, whose).mappings()]
    last_try = attempt >= max(settings.max_attempts, 2)
    related = [] if last_try else related_facts(known, turns, slots, settings.llm_related_facts)
    sessions = with_neighbours(connection, turns)
    if attempt > 1:
        context = {turn.id for session in sessions for turn in session}.difference(ids)
        hidden = context if last_try else context.intersection(connection.scalars(_BURIED, whose))
        sessions = [[replace(t, content="") if t.id in hidden else t for t in session] for session in sessions]
    return build_prompt(sessions, ids, related, slots, settings.llm_batch_tokens)


# One user to a batch, so that no call ever holds two users' words.
MODEL = Stage(lambda settings: Limits(users=1, jobs=_MOST_TURNS, tokens=settings.llm_batch_tokens), _prepare, _write)
