"""The base class of the chat-model parsers: build a prompt, call the model, decode its response."""

from abc import abstractmethod

from parsingdst.dialogue.acts import SystemActs, UserActs
from parsingdst.parsers.base import Parser, Utterance
from parsingdst.parsers.chat.client import ChatClient, ResponseSchema


class ChatParser(Parser):
    """A parser that makes one model call for each utterance.

    Args:
        client: From `ModelChoice.create_client`, or from the second argument of a `ParserFactory`.
    """

    name = "chat"

    def __init__(self, client: ChatClient) -> None:
        self.client = client

    @abstractmethod
    def build_prompt(self, utterance: Utterance) -> tuple[str, str, ResponseSchema]:
        """Return the system prompt, the user prompt, and the response's JSON schema or None.

        Providers cache the system prompt, so put what varies between calls in the user prompt.
        """

    @abstractmethod
    def decode_response(self, response: str, utterance: Utterance) -> SystemActs | UserActs:
        """Return the acts in `response`, or raise `InvalidResponseError` to retry."""

    def parse(self, utterance: Utterance) -> SystemActs | UserActs:
        system_prompt, user_prompt, response_schema = self.build_prompt(utterance)
        response = self.client.invoke_model(system_prompt, user_prompt, utterance.retry_errors, response_schema)
        return self.decode_response(response, utterance)

    async def aparse(self, utterance: Utterance) -> SystemActs | UserActs:
        system_prompt, user_prompt, response_schema = self.build_prompt(utterance)
        response = await self.client.ainvoke_model(system_prompt, user_prompt, utterance.retry_errors, response_schema)
        return self.decode_response(response, utterance)
