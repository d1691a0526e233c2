"""A step that makes one model call for the whole turn, for pipelines without the paper's framework."""

from collections.abc import Callable

from parsingdst.dialogue.turn import PendingTurn
from parsingdst.nodes.step import Step
from parsingdst.parsers.chat.base import ChatParser
from parsingdst.parsers.chat.client import ChatClient, ResponseSchema


def create_single_call_step(
    name: str,
    client: ChatClient,
    build_prompt: Callable[[PendingTurn], tuple[str, str]],
    apply_response: Callable[[PendingTurn, str], PendingTurn],
    response_schema: ResponseSchema = None,
) -> Step:
    """Return a step that calls the model once for each user message, unless the caller supplied `user_acts`.

    Args:
        name: The node's name.
        client: From `ModelChoice.create_client`.
        build_prompt: Returns the system prompt and the user prompt.
        apply_response: Returns the turn updated from the response text, or raises `InvalidResponseError` to retry.
        response_schema: A JSON schema with a `title`, for structured output.
    """

    def record_response(turn: PendingTurn, response: str) -> PendingTurn:
        return apply_response(turn, response).replace(parsers=turn.parsers | {"user": ChatParser.name})

    def call_model(turn: PendingTurn) -> PendingTurn:
        if "user" in turn.supplied_speakers:
            return turn
        return record_response(turn, client.invoke_model(*build_prompt(turn), turn.retry_errors, response_schema))

    async def acall_model(turn: PendingTurn) -> PendingTurn:
        if "user" in turn.supplied_speakers:
            return turn
        return record_response(
            turn, await client.ainvoke_model(*build_prompt(turn), turn.retry_errors, response_schema)
        )

    return Step(name, call_model, "user", acall_model, calls_model=True)
