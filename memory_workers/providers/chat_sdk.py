"""The OpenAI SDK, with our endpoint as its transport."""

import httpx2
import openai

from memory_workers.providers.apis import CHAT
from memory_workers.providers.endpoint import Endpoint


class Sdk:
    def __init__(self, endpoint: Endpoint) -> None:
        client = httpx2.Client(transport=_Transport(endpoint))
        self._sdk = openai.OpenAI(base_url=endpoint.base_url, api_key="unused", max_retries=0, http_client=client)

    def complete(self, body: dict[str, object], seconds: float) -> str:
        # The typed `create` would spend a third more CPU on building objects that nobody reads.
        return self._sdk.post(CHAT.path, body=body, cast_to=httpx2.Response, options={"timeout": seconds}).text


class _Transport(httpx2.BaseTransport):
    """The SDK's headers are left behind: it adds credentials from OPENAI_* variables, perhaps another service's."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        return httpx2.Response(200, content=self._endpoint.post(request.content, request.extensions["timeout"]["read"]))
