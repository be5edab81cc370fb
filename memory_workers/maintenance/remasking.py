"""Masks again what is, or was, already stored. Pure.

A value is judged in its place: alone, an order number that was given as a bare answer may look like a phone number.
"""

from collections.abc import Iterable
from typing import Any

from memory_workers.extraction.slots import OTHER, Slots
from memory_workers.masking import Masker
from memory_workers.text import fold


def mask_turn(masker: Masker, content: str, before: Iterable[str]) -> str:
    """`before` holds the turns just ahead of it. If any of them, as its question, clears it, it stays as it is."""
    masked = masker.mask(content)
    if masked != content and any(masker.mask(content, question) == content for question in before):
        return content
    return masked


def mask_quote(masker: Masker, quote: str, content: str) -> str:
    return quote if quote in content else masker.mask(quote)


def mask_claim(masker: Masker, slots: Slots, claim: dict[str, Any], said: str, content: str) -> dict[str, Any] | None:
    """The claim of a turn that was `said` and is now `content`; None if its value was nothing but private."""
    value, slot = claim["value"], slots.get(claim["slot"]) or slots[OTHER]
    lost = value in said and value not in content
    text = masker.mask(claim["text"])
    if not lost and (value in content or value in text):
        text = text if text == claim["text"] or not value else value.join(map(masker.mask, claim["text"].split(value)))
        quote = claim["quote"] if claim["quote"] == value else mask_quote(masker, claim["quote"], content)
        key = claim["key"]
        if not _within(key, text) and key != slot.key_of(value):
            key = masker.mask(key)
        return claim | {"text": text, "quote": quote, "key": key}
    value = masker.mask(value)
    if (lost and value == claim["value"]) or (value.startswith("[") and value.find("]") == len(value) - 1):
        return None
    key = masker.mask(claim["key"]) if value == claim["value"] else slot.key_of(value)
    return claim | {"value": value, "key": key, "text": text, "quote": mask_quote(masker, claim["quote"], content)}


def _within(key: str, text: str) -> bool:
    return "".join(filter(str.isalnum, key)) in "".join(filter(str.isalnum, fold(text)))
