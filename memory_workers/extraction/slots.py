"""The slots that facts fill: the built-in ones and the operator's. docs/rules.md describes each field."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import Annotated, Any

import msgspec

from memory_workers.common.text import Language, language_of, normalise
from memory_workers.errors import Misconfigured
from memory_workers.extraction.claims import USER
from memory_workers.extraction.keys import STYLES, KeyStyle
from memory_workers.extraction.patterns import PATTERN_FIELDS, Pattern, noun_patterns
from memory_workers.extraction.phrases import Phrases, expand, normalise_phrase
from memory_workers.extraction.tables import entries_of, has_words, read_tables
from memory_workers.extraction.triggers import TriggerIndex
from memory_workers.extraction.value_types import TYPES, Fit, Mention, TypeName
from memory_workers.results import FactKind
from memory_workers.settings.policy import slots_text

NOTE = "note"
"""Holds a "remember this" statement that no other slot took."""
OTHER = "other"
"""Holds a model's fact that fits no slot."""

_PHRASE_FIELDS = ("nouns", "prefixes", "suffixes", "never", "asked", "changes")

Texts = tuple[Annotated[str, msgspec.Meta(min_length=1)], ...]


class Slot(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, dict=True):
    name: Annotated[str, msgspec.Meta(pattern=r"^[a-z][a-z0-9_]{0,39}$")]
    kind: FactKind = "business"
    single: bool = False
    importance: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.6
    opposite: str | None = None
    narrower: str | None = None
    """A slot that takes over the values it knows, as hobbies does from likes."""
    ends_with: str | None = None
    """A slot whose change leaves this one in doubt, as a new employer does the industry."""
    of_relatives: bool = False
    """Also holds facts about the speaker's family."""
    lasting: bool = False
    """Exempt from expiry and from the cap on active facts."""
    always: bool = False
    """Goes into every context."""
    description: str = ""
    wording: dict[Language, str] = {}
    nouns: Texts = ()
    """What the slot is called: "my <noun> is ..." fills it and "forget my <noun>" empties it."""
    cues: Texts = ()
    """Looser words that show what a question is about."""

    key: KeyStyle = "words"
    type: TypeName | None = None
    """What kind of thing a value must be, unless `values` or `looks` describes it."""
    open: bool = True
    """Takes whatever could be a value, and not only what is known to be one."""
    proper: bool = False
    """Values are proper names, so everyday words are none."""
    wordy: bool = False
    """Values may be whole phrases, such as "working from home"."""
    needs_subject: bool = False
    values: Texts = ()
    looks: Texts = ()
    prefixes: Texts = ()
    suffixes: Texts = ()
    never: Texts = ()

    says: Texts = ()
    becomes: Texts = ()
    ends: Texts = ()
    denies: Texts = ()
    orders: Texts = ()
    mentions: Texts = ()
    presumes: Texts = ()
    asked: Texts = ()
    changes: Texts = ()

    @property
    def topics(self) -> tuple[str, ...]:
        return self.nouns + self.cues

    def key_of(self, value: str) -> str:
        """The normalised value: equal keys are one fact."""
        normalised = " ".join(normalise(value).split())
        if (key := STYLES[self.key](normalised)) in self._aliases:
            return self._aliases[key]
        key = STYLES[self.key](self._core(normalised)) or normalised
        return self._aliases.get(key, key)

    def statement(self, subject: str, value: str, language: Language) -> str:
        return word_statement(self.wording_in(language), subject, value, language)

    def wording_in(self, language: Language) -> str:
        if language in self.wording:
            return self.wording[language]
        noun = next((noun for noun in self.nouns if language_of(noun) == language), self.name.replace("_", " "))
        return f"{{subject}}的{noun}是{{value}}" if language == "zh" else f"{{subject}}'s {noun} is {{value}}"

    def known_ends(self, text: str, start: int = 0) -> list[int]:
        """Where a value that `values` or `looks` describes would end, furthest first."""
        return sorted((match.end() for phrases in self._known if (match := phrases.match(text, start))), reverse=True)

    def knows(self, normalised: str) -> bool:
        listed = any(phrases.fullmatch(normalised) for phrases in self._known)
        return listed or self.fit(Mention(normalised)) is Fit.KNOWN

    def fit(self, mention: Mention) -> Fit:
        """How well a value that `values` and `looks` do not describe suits the slot."""
        if not mention.text.strip() or self.phrases["never"].search(mention.text) or not (self.type or self.open):
            return Fit.NONE
        return TYPES[self.type or ("proper_name" if self.proper else "pursuit" if self.wordy else "thing")](mention)

    @cached_property
    def _known(self) -> list[Phrases]:
        spellings = [re.sub(r"[+*?!()\[\]{}]", r"\\\g<0>", part) for value in self._spellings for part in value]
        return [Phrases(phrases) for phrases in (spellings, *([look] for look in self.looks)) if phrases]

    @cached_property
    def phrases(self) -> dict[str, Phrases]:
        return {field: Phrases(getattr(self, field)) for field in _PHRASE_FIELDS}

    @cached_property
    def _aliases(self) -> dict[str, str]:
        groups = [[STYLES[self.key](normalise(spelling)) for spelling in value] for value in self._spellings]
        return {key: group[0] for group in groups for key in group}

    @cached_property
    def _spellings(self) -> list[list[str]]:
        """Of each value. Slots share values by naming a word list."""
        lines = (
            entries_of(value[1:-1]) if has_words(value[1:-1]) and value[0] == "{" else [value] for value in self.values
        )
        return [line.split("|") for listed in lines for line in listed]

    def _core(self, text: str) -> str:
        while (prefix := self.phrases["prefixes"].match(text)) and 0 < prefix.end() < len(text):
            if self.phrases["suffixes"].fullmatch(text[prefix.end() :]):
                break
            text = text[prefix.end() :].lstrip()
        for start in range(max(2, len(text) - 24), len(text)):
            if (suffix := self.phrases["suffixes"].match(text, start)) and suffix.end() == len(text):
                return text[:start]
        return text


def word_statement(wording: str, subject: str, value: str, language: Language) -> str:
    who = subject if subject != USER else "用户" if language == "zh" else "User"
    return value.join(part.replace("{subject}", who) for part in wording.split("{value}"))


class Slots(Mapping[str, Slot]):
    """Slots by name, in the order that the rules try them."""

    def __init__(self, slots: Mapping[str, Slot]) -> None:
        self._slots = dict(slots)

    def __getitem__(self, name: str) -> Slot:
        return self._slots[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._slots)

    def __len__(self) -> int:
        return len(self._slots)

    def named_by(self, text: str) -> tuple[str, ...]:
        """The slots that a phrase or question is about. A topic inside a longer one ("name" in "dog's name") yields."""
        normalised = normalise(text)
        topics = self._latin_topics if normalised.isascii() else self._topics
        found = [(match.span(), name) for name, topic in topics if (match := topic.search(normalised))]
        return tuple(
            name
            for (start, end), name in found
            if not any(left <= start and end <= right and right - left > end - start for (left, right), _ in found)
        )

    def called(self, phrase: str) -> tuple[str, ...]:
        """The slots of which this normalised phrase is exactly a noun."""
        return tuple(name for name, slot in self._slots.items() if slot.phrases["nouns"].fullmatch(phrase))

    def patterns_for(self, text: str) -> list[Pattern]:
        """Every slot's patterns in order, less those that this normalised text cannot match."""
        return [self.patterns[number] for number in self._triggers.numbers_for(text)]

    @cached_property
    def changeable(self) -> list[Slot]:
        return [slot for slot in self._slots.values() if slot.changes]

    @cached_property
    def patterns(self) -> list[Pattern]:
        return [
            Pattern(slot.name, field, source, self._slots.keys())
            for slot in self._slots.values()
            for field in PATTERN_FIELDS
            for source in (*noun_patterns(field, slot.nouns, slot.key == "code"), *getattr(slot, field))
        ]

    @cached_property
    def _triggers(self) -> TriggerIndex:
        index = TriggerIndex()
        index.add([pattern.outline for pattern in self.patterns])
        return index

    @cached_property
    def _topics(self) -> list[tuple[str, re.Pattern[str]]]:
        return [(name, Phrases(slot.topics).for_any_script) for name, slot in self._slots.items()]

    @cached_property
    def _latin_topics(self) -> list[tuple[str, re.Pattern[str]]]:
        return [(name, Phrases(slot.topics).for_ascii) for name, slot in self._slots.items()]


@cache
def load_slots(path: str = "") -> Slots:
    """The built-in slots and those of the operator's file, whose lists add to a built-in slot of the same name."""
    built_in = read_tables("slots")
    added = _read_file(path) if path else {}
    names = [*(name for name in added if name not in built_in), *built_in]
    slots = Slots({name: _slot(name, built_in.get(name, {}), added.get(name, {})) for name in names})
    for name in added:
        _check(slots[name], slots)
    return slots


def _read_file(path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(slots_text(path))
    except ValueError as error:
        raise Misconfigured(f"slots_file {path} is not TOML in UTF-8: {error}.") from error


def _slot(name: str, built_in: dict[str, Any], added: object) -> Slot:
    if not isinstance(added, dict):
        raise Misconfigured(f"slots_file: {name} must stand under a slot's heading, such as [contract_number].")
    joined = {
        field: built_in.get(field, []) + value
        for field, value in added.items()
        if isinstance(value, list)
        if isinstance(built_in.get(field, []), list)
    }
    try:
        return msgspec.convert(
            {"description": name.replace("_", " "), **built_in, **added, **joined, "name": name}, Slot
        )
    except msgspec.ValidationError as error:
        raise Misconfigured(f"slots_file: slot {name}: {error}.") from error


def _check(slot: Slot, slots: Slots) -> None:
    """Phrases compile on first use, so an operator's mistake would otherwise surface in a worker."""
    where = f"slots_file: slot {slot.name}"
    for name in (slot.opposite, slot.narrower, slot.ends_with):
        if name is not None and name not in slots:
            raise Misconfigured(f"{where}: {name} is not a slot.")
    if any("{value}" not in wording for wording in slot.wording.values()):
        raise Misconfigured(f"{where}: each wording must hold {{value}}.")
    for field in ("cues", "looks", *_PHRASE_FIELDS, *PATTERN_FIELDS):
        for source in getattr(slot, field):
            try:
                if field not in PATTERN_FIELDS:
                    re.compile(expand(normalise_phrase(source)))
                    continue
                pattern = Pattern(slot.name, field, source, slots.keys())
                pattern.regex_for(source)
                if not pattern.gives_value and field not in ("ends", "denies"):
                    raise Misconfigured(f"{where}: {source!r} in {field} must hold {{value}}.")
            except KeyError as error:
                raise Misconfigured(f"{where}: {source!r} in {field} names no word list or slot: {error}.") from error
            except re.error as error:
                raise Misconfigured(f"{where}: {source!r} in {field} is malformed: {error.msg}.") from error
