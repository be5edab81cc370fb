"""Finds by meaning what no word ties to a topic: "I earn 52k" for "my salary", 我怀孕了 for "that I'm pregnant"."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pgvector import HalfVector
from sqlalchemy import TextClause, text

from memory_workers.backend import Backend
from memory_workers.common.text import language_of, normalise
from memory_workers.errors import BadReply, ProviderUnavailable
from memory_workers.extraction.lexicon import classes_of
from memory_workers.extraction.slots import OTHER
from memory_workers.forgetting.scopes import Excerpt, Named, Scope, SecondLook
from memory_workers.forgetting.statements import GAP, is_of_another, statements_of, tells
from memory_workers.forgetting.topics import Topic
from memory_workers.forgetting.transcripts import Transcript
from memory_workers.forgetting.vocabulary import (
    content_words,
    is_a_name,
    is_relative,
    is_telling,
    listed,
    places_of,
    relatives_in,
)
from memory_workers.providers.embeddings import Embedder, fact_passage


class _Bar(NamedTuple):
    """The cosines are the local model's. Another model's lie on a scale of their own, so it is not asked."""

    cosine: float
    ahead: float
    """Of the nearest of `_ANY_TOPIC`: some short statements lie close to every phrase that starts with "my"."""


_CLOSE, _DISTINCT = _Bar(0.58, 0.14), _Bar(0.45, 0.35)
_LED_TO = _Bar(0.33, 0.2)
"""Where the reply to the statement has a word of the topic."""
_BESIDES = _Bar(0.62, 0.35)
"""Where words have found other statements, so that there need be no more."""
_TRANSLATED = _Bar(0.85, 0.14)
_AS_CLOSE = 0.04
_ANY_TOPIC = ("my things", "my life", "我的事", "我的东西")
_TURNS, _FACTS, _MOST_STATEMENTS, _LONGEST_STATEMENT = 25, 10, 100, 300

_THEIRS = "t.owner_id = :owner_id AND t.role = 'user' AND t.kind = 'turn' AND (t.at, t.id) < (:at, :turn_id)"
_SENTENCES = f"t.owner_id = :owner_id AND t.slot = '{OTHER}' AND t.valid_from <= :at"
_NEAR = "v.owner_id = :owner_id AND v.model = :model ORDER BY v.embedding <#> CAST(:vector AS halfvec)"
_LEADS = text(f"SELECT id, content FROM turns t WHERE {_THEIRS} AND id = ANY(:leads)")
_RECENT_TURNS = text(f"SELECT id, content FROM turns t WHERE {_THEIRS} ORDER BY id DESC LIMIT {_TURNS + 1}")
_NEAREST_TURNS = text(
    f"SELECT t.id, t.content FROM vectors v JOIN turns t ON t.id = v.turn_id WHERE {_THEIRS} AND {_NEAR} LIMIT {_TURNS}"
)
_RECENT_FACTS = text(
    f"SELECT id::text, t.text FROM facts t WHERE {_SENTENCES} ORDER BY valid_from DESC LIMIT {_FACTS + 1}"
)
_NEAREST_FACTS = text(f"""
    SELECT t.id::text, t.text FROM vectors v JOIN facts t ON t.id = v.fact_id
    WHERE {_SENTENCES} AND {_NEAR} LIMIT {_FACTS}
""")


class Candidate(NamedTuple):
    text: str
    """Normalised."""
    source: Excerpt | str
    """A statement, or the id of a model's fact."""


def note_open_phrases(look: SecondLook, topics: Sequence[Topic], scope: Scope, said: Transcript) -> None:
    """Sorts the first topics of a scope that has since been resolved."""
    look.unmatched = [topic.phrase for topic in topics if topic in scope.topics and topic.phrase and not topic.labels]
    matched = [topic for topic in topics if topic not in scope.topics]
    look.broad = [topic.phrase for topic in matched if _is_broad(topic)]
    clauses = [topic.phrase for topic in matched if topic.clause and topic.phrase not in look.broad]
    languages = (language_of(turn.content) for turn in said.turns if turn.role == "user" and turn.content)
    look.matched = clauses if clauses and len(set(languages)) > 1 else []


def named_by_meaning(backend: Backend, owner_id: int, scope: Scope, look: SecondLook) -> Named:
    found: dict[str, list[Excerpt | str]] = {}
    for phrase in () if backend.settings.embedding_base_url else look.phrases:
        facts = _nearby(backend, owner_id, scope, phrase, _RECENT_FACTS, _NEAREST_FACTS, _FACTS)
        candidates = [Candidate(each.text, each) for each in nearby_statements(backend, owner_id, scope, phrase)]
        candidates += [Candidate(normalise(fact_passage(words)), id_) for id_, words in dict(facts).items()]
        found[phrase] = closest(phrase, candidates, backend.embedder, look, scope.leads)
    sources = [source for each in found.values() for source in each]
    return Named(
        phrases=[phrase for phrase in found if found[phrase]],
        fact_ids=[source for source in sources if isinstance(source, str)],
        excerpts=[source for source in sources if isinstance(source, Excerpt)],
    )


def nearby_statements(backend: Backend, owner_id: int, scope: Scope, phrase: str) -> list[Excerpt]:
    """Those of the scope's leads, of the turns whose stored vectors lie nearest, and of the user's last turns."""
    with backend.connect() as connection:
        leads = connection.execute(_LEADS, _given(owner_id, scope) | {"leads": list(scope.leads)}).all()
    return statements_in([*leads, *_nearby(backend, owner_id, scope, phrase, _RECENT_TURNS, _NEAREST_TURNS, _TURNS)])


def statements_in(turns: Sequence[tuple[int, str]]) -> list[Excerpt]:
    texts = {id_: normalise(content) for id_, content in turns}
    found = (Excerpt(id_, text[s.start : s.end]) for id_, text in texts.items() for s in statements_of(text))
    telling = (each for each in found if len(each.text) <= _LONGEST_STATEMENT and content_words(each.text))
    return [each for each in telling if not listed("forget", "delete").search(each.text)][:_MOST_STATEMENTS]


def closest(
    phrase: str, candidates: Sequence[Candidate], embedder: Embedder, look: SecondLook, leads: Collection[int]
) -> list[Excerpt | str]:
    barred = {each: bars for each in candidates if (bars := list(_bars(phrase, each, look, leads)))}
    if not barred:
        return []
    vectors = embedder.embed([re.sub("^that ", "", phrase), *_ANY_TOPIC, *(each.text for each in barred)])
    cosines = vectors[1 + len(_ANY_TOPIC) :] @ vectors[: 1 + len(_ANY_TOPIC)].T
    scores = {
        each: cosine
        for (each, bars), (cosine, *others) in zip(barred.items(), cosines, strict=True)
        if any(cosine >= bar.cosine and cosine - max(others) >= bar.ahead for bar in bars)
    }
    floor = 0 if phrase in look.matched else max(scores.values(), default=0) - _AS_CLOSE
    return [each.source for each, score in scores.items() if score >= floor]


def _bars(phrase: str, candidate: Candidate, look: SecondLook, leads: Collection[int]) -> Iterator[_Bar]:
    """It is meant if it clears any of these."""
    words, kin, said = content_words(phrase), relatives_in(phrase), candidate.text
    if GAP in said or all(places_of(word, said) for word in words):  # words have dealt with it
        return
    if language_of(said) != language_of(phrase):
        yield _TRANSLATED
    # To an embedding model, a trip to Paris is much the same as one to Rome.
    if phrase in look.matched or any(is_a_name(word) and not places_of(word, said) for word in words):
        return
    is_theirs = kin <= relatives_in(said) if kin else listed("somebody").search(phrase) or not is_of_another(said)
    if not is_theirs or not any(tells(statement, said) for statement in statements_of(said)[:1]):
        return
    if phrase in look.broad:
        yield _BESIDES
        return
    yield _DISTINCT
    if listed("speaker").search(said):
        yield _CLOSE
    if isinstance(candidate.source, Excerpt) and candidate.source.turn_id in leads:
        yield _LED_TO


def _is_broad(topic: Topic) -> bool:
    """It names a matter, as "my debt" does. What lies near "my dog" or "that I take sertraline" is another one."""
    words = [word for word in topic.words if not is_relative(word)]
    if len(words) != 1 or topic.name_only or (topic.clause and topic.phrase.isascii()):
        return False
    return not (is_a_name(words[0]) or is_telling(words[0]) or "animal" in classes_of(words[0]))


def _given(owner_id: int, scope: Scope) -> dict[str, object]:
    return {"owner_id": owner_id, "at": scope.asked.at, "turn_id": scope.asked.turn_id}


def _nearby(
    backend: Backend, owner_id: int, scope: Scope, phrase: str, recent: TextClause, nearest: TextClause, few: int
) -> list[Any]:
    """The last ones may have no vector yet."""
    with backend.connect() as connection:
        rows = list(connection.execute(recent, _given(owner_id, scope)))
    if len(rows) > few:
        with suppress(ProviderUnavailable, BadReply):  # the request must not wait for the embedder
            near = {
                "model": backend.embedder.model_id,
                "vector": HalfVector(backend.embedder.embed([phrase])[0]).to_text(),
            }
            with backend.connect() as connection:
                rows[:0] = connection.execute(nearest, _given(owner_id, scope) | near)
    return rows
