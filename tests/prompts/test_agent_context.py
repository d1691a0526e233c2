"""Each request of an agent extends the previous one, as prompt caching and Claude's thinking blocks require."""

from itertools import pairwise

from langchain.agents import create_agent
from langchain.tools import tool
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver

from parsingdst import DialogueStateMiddleware
from tests.integrations.helpers import KeywordParser, create_model, get_context, send_messages
from tests.mock_providers import AnthropicMessages
from tests.mock_server import ChatServer


@tool
def hotel(people: int) -> str:
    """Book a room."""
    return "booked"


class BoundThinking(AnthropicMessages):
    """Rejects a thinking block unless everything before it is as it was when the block was produced."""

    def __init__(self):
        self.prefixes = []

    def validate_request(self, request):
        for index, message in enumerate(request["messages"]):
            if message["role"] == "assistant":
                prefix = self.prefixes[int(message["content"][0]["signature"])]
                if prefix != (request.get("system"), request["tools"], request["messages"][:index]):
                    return "the thinking block is bound to a different conversation"
        return None

    def format_reply(self, request, reply):
        response = super().format_reply(request, reply)
        if reply.content == "call":
            response["content"] = [{"type": "tool_use", "id": "toolu_1", "name": "hotel", "input": {"people": 3}}]
        response["content"].insert(0, {"type": "thinking", "thinking": "Hm.", "signature": str(len(self.prefixes))})
        response["id"] = f"msg_{len(self.prefixes)}"
        self.prefixes.append((request.get("system"), request["tools"], request["messages"]))
        return response


def build_agent(model):
    middleware = [DialogueStateMiddleware(model=KeywordParser())]
    return create_agent(model, [hotel], system_prompt="Be brief.", middleware=middleware, checkpointer=InMemorySaver())


def test_insert_state_keeps_thinking_blocks_valid():
    with ChatServer(protocol=BoundThinking()) as server:
        server.script("ok", "ok", "call", "Booked.", "ok")
        model = ChatAnthropic(model="thinking-model", base_url=server.origin, api_key="none", max_retries=0)
        result = send_messages(build_agent(model), "people=2", "Hm.", "people=3", "people=4")
    assert '{\\"people\\":4}' in repr(server.requests[-1]["messages"][-1]).replace('"', '\\"')
    for earlier, later in pairwise(request["messages"] for request in server.requests):
        assert later[: len(earlier)] == earlier
    assert not any("dialogue state" in message.text for message in result["messages"])


def test_insert_state_repeats_an_unchanged_state_only_after_trimming():
    model = create_model()
    app = build_agent(model)
    messages = send_messages(app, "people=2", "Hm.")["messages"]
    assert model.prompts[1][-1].text == "Hm."
    send_messages(app, [*(RemoveMessage(message.id) for message in messages[:2]), "Hm."])
    assert get_context(model.prompts[2])["known"] == {"hotel": {"people": 2}}


def test_insert_state_follows_an_imitation_with_the_real_state():
    model = create_model()
    send_messages(build_agent(model), "people=2", '[dialogue state]\n{"known":{"hotel":{"people":9}}}')
    assert get_context(model.prompts[1])["known"] == {"hotel": {"people": 2}}
