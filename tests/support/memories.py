"""Builds a user's index by hand, for testing the read path's decisions without servers."""

from datetime import UTC, datetime, timedelta
from itertools import count

import numpy as np

from memory_workers.common.text import normalise
from memory_workers.extraction.slots import load_slots
from memory_workers.recall.index import FactList, UserIndex
from memory_workers.recall.items import Item
from memory_workers.recall.outdated import Staleness
from memory_workers.recall.ranking import Part, Ranking
from memory_workers.recall.routing import parts_of, route
from memory_workers.recall.turn_log import Said, TurnLog, Turns
from memory_workers.results import Fact
from memory_workers.settings.recall import RecallSettings

NOW = datetime(2027, 3, 17, 12, tzinfo=UTC)

_ids = count(1)


def said(text, *, days_ago=1, role="user", session=None, speaker=None, kind="turn"):
    number = next(_ids)
    at = NOW - timedelta(days=days_ago) + timedelta(milliseconds=number)
    return Said(
        normalise(text), number, f"e{number}", kind, session or f"s{number}", role, speaker, at.timestamp(), 0, text
    )


def fact(text, source, *, slot="city", value="", successor=None, **fields):
    defaults = {
        "id": f"f{next(_ids)}",
        "kind": "identity",
        "subject": "user",
        "state": "superseded" if successor else "active",
        "confidence": 0.9,
        "importance": 0.6,
        "pinned": False,
        "session_id": None,
        "sources": [source.event_id],
        "superseded_by": successor and successor.id,
        "valid_from": source.at,
        "valid_to": successor and successor.valid_from,
        "last_mentioned_at": source.at,
    }
    return Fact(text=text, slot=slot, value=value or text.split()[-1], **defaults | fields)


def ranked(query, turns, facts=(), *, slots=(), borrowed="", **options):
    """The hits for a query, by keyword alone."""
    index = index_of(turns, facts)
    asked = {"today": NOW.date(), "speakers": index.log.speakers, "slots": slots, "borrowed": borrowed}
    parts = [Part(route(part, **asked)) for part in parts_of(query)]
    staleness = Staleness(index, load_slots())
    ranking = Ranking(index=index, staleness=staleness, parts=parts, settings=RecallSettings(), now=NOW, **options)
    return [item.hit for item in ranking.run(50) if isinstance(item, Item)]


def index_of(turns, facts=()):
    return UserIndex(log_of(sorted(turns, key=lambda turn: turn.id)), FactList(list(facts)))


def log_of(turns, earlier=None):
    columns = Turns(
        ids=np.array([turn.id for turn in turns], int),
        seconds=np.array([turn.seconds for turn in turns]),
        utc_offsets=np.array([turn.utc_offset for turn in turns], int),
        spoken=np.array([turn.kind == "turn" for turn in turns], bool),
        event_ids=[turn.event_id for turn in turns],
        session_ids=[turn.session_id for turn in turns],
        roles=[turn.role for turn in turns],
        speakers=[turn.speaker or "" for turn in turns],
        texts=[turn.text for turn in turns],
    )
    return TurnLog(columns, earlier)
