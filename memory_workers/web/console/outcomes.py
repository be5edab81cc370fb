"""What came of a form, kept in Redis for a few minutes so that the page which follows can show it."""

import hashlib
import secrets
from typing import Any

import msgspec

from memory_workers.connections.redis import EVEN_WHEN_FULL, NAMESPACE, Broker
from memory_workers.operations.keys import digest_of

_KEPT_SECONDS = 300
_NONCE_BYTES = 16
# Forgetting and erasing must work while Redis is full.
_SET = f"{EVEN_WHEN_FULL}return redis.call('SET', KEYS[1], unpack(ARGV))"


class FormOutcome(msgspec.Struct, kw_only=True):
    notice: str = ""
    mistake: str = ""
    typed: dict[str, list[str]] = {}
    """The fields of a form that has to be sent again. `form` says which of the page's forms it was."""
    details: dict[str, Any] = {}
    finished: bool = True

    def concerns(self, form: str) -> bool:
        return self.typed.get("form") == [form]

    def value(self, form: str, field: str, otherwise: object = "") -> object:
        return self.typed[field][0] if self.concerns(form) and field in self.typed else otherwise


class Outcomes:
    """Those of one sign-in. They hold text as typed, so they are encrypted with its token, which Redis never has."""

    def __init__(self, redis: Broker, token: str) -> None:
        self._redis = redis
        self._secret = hashlib.sha256(f"outcomes {token}".encode()).digest()
        self._prefix = f"{NAMESPACE}console:outcome:{digest_of(token)[:32]}:"

    def read(self, name: str) -> FormOutcome:
        stored: Any = self._redis.get(self._prefix + name) if name else None
        if not stored:
            return FormOutcome()
        return msgspec.json.decode(self._crypt(stored[:_NONCE_BYTES], stored[_NONCE_BYTES:]), type=FormOutcome)

    def write(self, name: str, outcome: FormOutcome, *, only_first: bool = False) -> bool:
        options = ["EX", str(_KEPT_SECONDS), *(["NX"] if only_first else [])]
        nonce = secrets.token_bytes(_NONCE_BYTES)
        stored = nonce + self._crypt(nonce, msgspec.json.encode(outcome))
        return bool(self._redis.eval(_SET, 1, self._prefix + name, stored, *options))

    def _crypt(self, nonce: bytes, data: bytes) -> bytes:
        """SHAKE-256 as a stream cipher, which is its own inverse. Whoever can write to Redis is trusted anyway."""
        stream = hashlib.shake_256(self._secret + nonce).digest(len(data))
        return (int.from_bytes(data, "big") ^ int.from_bytes(stream, "big")).to_bytes(len(data), "big")
