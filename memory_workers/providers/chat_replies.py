"""Reads what a chat endpoint sent. No message repeats its words: services echo both the input and the key."""

import json
import re
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from memory_workers.errors import BadReply, ProviderUnavailable
from memory_workers.providers.failures import Unexplained
from memory_workers.settings import PREFIX

Shape = TypeVar("Shape")

_MOST_OBJECTS = 32
_JSON_VALUE = re.compile(r'": ?"(?>(?:[^"\\\n]+|\\.)*)"')


@dataclass(frozen=True, slots=True)
class Completion:
    content: str
    finish_reason: str = "stop"
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0

    def parse(self, shape: type[Shape]) -> Shape:
        """The JSON object of this shape, wherever it stands: fenced, after thinking aloud, or among prose."""
        if self.finish_reason == "length":
            raise BadReply(f"The model's reply was cut off; if that recurs, raise {PREFIX}LLM_REPLY_TOKENS.")
        if self.finish_reason == "content_filter":
            raise BadReply("The model service's content filter refused this input.")
        # A user may have typed <think>, and the model quoted it. Escaped, it is the same JSON but no longer a tag.
        escaped = _JSON_VALUE.sub(lambda value: value[0].replace("<", r"\u003c"), self.content)
        answer = escaped.rpartition("</think>")[2].partition("<think>")[0]
        position = 0
        for _ in range(_MOST_OBJECTS):
            start = answer.find("{", position)
            if start < 0:
                break
            try:
                found, position = json.JSONDecoder(strict=False).raw_decode(answer, start)
                return msgspec.convert(found, shape, strict=False)
            except (ValueError, RecursionError):
                position = max(position, start + 1)
        raise BadReply(
            "The model's reply is not the JSON that was asked for." if answer.strip() else "The model's reply is empty."
        )


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _PromptDetails(msgspec.Struct):
    cached_tokens: int | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None


class _Body(msgspec.Struct):
    choices: tuple[_Choice, ...]
    usage: _Usage | None = None


def read_completion(reply: str) -> Completion:
    try:
        # The standard parser, unlike msgspec's, takes the half emoji that models do write.
        body = msgspec.convert(json.loads(reply), _Body, strict=False)
        choice, usage = body.choices[0], body.usage or _Usage()
    except (ValueError, IndexError, RecursionError):
        raise Unexplained(f"The chat endpoint's reply is no chat completion; check {PREFIX}LLM_BASE_URL.") from None
    if choice.finish_reason == "insufficient_system_resource":
        raise ProviderUnavailable("The chat endpoint is overloaded and broke off its reply.")
    if choice.finish_reason == "error":
        raise Unexplained("The chat endpoint failed in the middle of its reply.")
    cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else 0
    counts = (min(max(count or 0, 0), 10**9) for count in (usage.prompt_tokens, usage.completion_tokens, cached))
    return Completion(choice.message.content or "", choice.finish_reason or "stop", *counts)
