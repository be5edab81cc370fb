"""Sorts an OpenAI-compatible endpoint's refusals by who is to blame, and never repeats its words."""

import re
from typing import Literal

import httpx2

from memory_workers.errors import BadReply, ProviderUnavailable
from memory_workers.settings import PREFIX

_ADVICE = {
    401: "it rejects the key; check {group}API_KEY",
    402: "the account's quota or balance is used up",
    403: "the key may not use this model; check {group}API_KEY and {group}MODEL",
    404: "it knows no such model or path; check {group}MODEL and that {group}BASE_URL ends as in /v1",
    429: "it is limiting the rate of calls; {group}{pace} can keep below its limit",
}
_SETTINGS = {
    "chat": (f"{PREFIX}LLM_", "CALLS_PER_MINUTE", "OPTIONS"),
    "embedding": (f"{PREFIX}EMBEDDING_", "BATCH_SIZE", "DIMENSIONS"),
}
"""For each endpoint: how its settings begin, the one that sets its pace, and the one that it may not understand."""
_OUT_OF_MONEY = re.compile(r'"(?:code|type)": ?"(?:insufficient_quota|arrearage)"')
_BLAMES_THE_INPUT = re.compile(r'"code": ?"(?:context_length_exceeded|content_filter|data_?inspection_?failed)"')
_OPTION = re.compile(r"\b(?:temperature|max_tokens|max_completion_tokens|response_format|enable_thinking)\b")
_LONGEST_PAUSE = 600.0


class Unexplained(ProviderUnavailable):
    """The service failed without saying whether it fails on this input or on all."""


def failure(response: httpx2.Response, endpoint: Literal["chat", "embedding"]) -> BadReply | ProviderUnavailable:
    status, said = response.status_code, response.text[:4000].lower()
    group, pace, options = _SETTINGS[endpoint]
    lead = f"The {endpoint} endpoint answered HTTP {status}"
    if advice := _ADVICE.get(402 if _OUT_OF_MONEY.search(said) else status):
        return ProviderUnavailable(f"{lead}: {advice.format(group=group, pace=pace)}.", _retry_after(response))
    if status == 413 or _BLAMES_THE_INPUT.search(said):
        return BadReply(f"{lead}: this input is too long for the model, or its filter refused it.")
    if status in (400, 422):
        option = _OPTION.search(said)
        return Unexplained(f"{lead}: check {f'`{option[0]}` in' if option else f'{group}MODEL and'} {group}{options}.")
    return Unexplained(f"{lead}.") if status == 500 else ProviderUnavailable(f"{lead}.", _retry_after(response))


def _retry_after(response: httpx2.Response) -> float | None:
    seconds = re.fullmatch(r"[0-9]+(?:\.[0-9]+)?", response.headers.get("retry-after", "").strip())
    return min(float(seconds[0]), _LONGEST_PAUSE) if seconds else None
