"""The chat model for `base_url`: an OpenAI-compatible server that is not necessarily OpenAI's."""

from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForLLMRun
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI
from openai import RequestOptions
from pydantic import SecretStr


class ServerChatModel(ChatOpenAI):
    """`ChatOpenAI` with a cheaper async call, since CPU time limits the rate of a batch run."""

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        """Post the payload as it is, and read the response as plain JSON. The SDK's typed methods convert both."""
        payload = self._get_request_payload(messages, stop=stop, **kwargs)
        if "messages" not in payload:  # the Responses API
            return await super()._agenerate(messages, stop, run_manager, **kwargs)
        options: RequestOptions = {"timeout": payload.pop("timeout")} if "timeout" in payload else {}
        extra_body = payload.pop("extra_body", {})
        response = await self.root_async_client.post(
            "/chat/completions", body=payload | extra_body, options=options, cast_to=object
        )
        return self._create_chat_result(response)


def create_server_model(name: str, base_url: str, timeout: float, api_key: str) -> ChatOpenAI:
    """Return a model that sends `api_key` to `base_url`, and none of the credentials that are meant for OpenAI."""
    model = ServerChatModel(
        model=name.removeprefix("openai:"),
        base_url=base_url,
        api_key=SecretStr(api_key),
        timeout=timeout,
        max_retries=0,
    )
    # The SDK reads these from OPENAI_ORG_ID, OPENAI_PROJECT_ID, OPENAI_ADMIN_KEY and OPENAI_CUSTOM_HEADERS, and has no
    # argument that stops it.
    for client in (model.root_client, model.root_async_client):
        client.organization = client.project = client.admin_api_key = None
        client._custom_headers.clear()
    return model
