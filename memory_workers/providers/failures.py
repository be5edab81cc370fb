"""Sorts an OpenAI-compatible endpoint's refusals by who is to blame, and never repeats its words."""

import re

from memory_workers.errors import BadReply, ProviderUnavailable
from memory_workers.providers.apis import Api

_ADVICE = {
    401: "it rejects the key; check {group}API_KEY",
    402: "the account's quota or balance is used up",
    403: "the key may not use this model; check {group}API_KEY and {group}MODEL",
    404: "it knows no such model or path; check {group}MODEL and that {group}BASE_URL ends as in /v1",
    429: "it is limiting the rate of calls; {group}{pace} can keep below its limit",
}
_OUT_OF_MONEY = re.compile(r'"(?:code|type)": ?"(?:insufficient_quota|arrearage)"')
_BLAMES_THE_INPUT = re.compile(r'"code": ?"(?:context_length_exceeded|content_filter|data_?inspection_?failed)"')
_OPTION = re.compile(r"\b(?:temperature|max_tokens|max_completion_tokens|response_format|enable_thinking)\b")
_LONGEST_PAUSE = 600.0


class Unexplained(ProviderUnavailable):
    """The service failed without saying whether it fails on this input or on all."""


def failure(api: Api, status: int, body: bytes, retry_after: float | None) -> BadReply | ProviderUnavailable:
    lead, said = f"The {api.name} endpoint answered HTTP {status}", body[:4000].decode(errors="replace").lower()
    pause = retry_after and min(retry_after, _LONGEST_PAUSE)
    if advice := _ADVICE.get(402 if _OUT_OF_MONEY.search(said) else status):
        return ProviderUnavailable(f"{lead}: {advice.format(group=api.group, pace=api.pace)}.", pause)
    if status == 413 or _BLAMES_THE_INPUT.search(said):
        return BadReply(f"{lead}: this input is too long for the model, or its filter refused it.")
    if status in (400, 422):
        suspect = f"`{option[0]}` in" if (option := _OPTION.search(said)) else f"{api.group}MODEL and"
        return Unexplained(f"{lead}: check {suspect} {api.group}{api.options}.")
    return Unexplained(f"{lead}.") if status == 500 else ProviderUnavailable(f"{lead}.", pause)
