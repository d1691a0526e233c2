"""Stream events, callbacks, and the retry of messages that could not be parsed."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import HumanMessage, RemoveMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from parsingdst import DialogueStateMiddleware, ModelError
from parsingdst.errors import InvalidResponseError, ModelUnavailableError, UnreadableTextError
from parsingdst.testing import ScriptedModel, acts
from tests.integrations.helpers import (
    THREAD,
    KeywordParser,
    call_tool,
    create_model,
    get_changes,
    get_context,
    send_messages,
)

NORTH = {"hotel": {"area": "north"}}


async def collect_items(stream):
    return [item async for item in stream]


@pytest.mark.parametrize("subgraphs", [False, True])
def test_synchronizer_emits_events_and_usage_but_no_tokens(build_app, server, is_async, subgraphs):
    server.script(acts("set hotel.area north"), acts())
    app = build_app(ChatOpenAI(model="parser", base_url=server.url, api_key="none", streaming=True))
    usage = UsageMetadataCallbackHandler()
    call = ({"messages": "In the north."}, {"callbacks": [usage]})
    options = {"stream_mode": ["messages", "custom"], "subgraphs": subgraphs}
    parts = (
        asyncio.run(collect_items(app.astream(*call, **options))) if is_async else list(app.stream(*call, **options))
    )
    assert [part[-2] for part in parts] == ["custom", "messages"]
    assert get_changes(parts[0][-1]["dialogue"]) == [("area", "north")]
    assert parts[1][-1][0].text == "ok"
    assert usage.usage_metadata["parser"]["total_tokens"] == 2 * 110


def test_synchronizer_leaves_messages_unchanged_under_astream_events(build_app, parser):
    events = asyncio.run(collect_items(build_app(parser).astream_events({"messages": "area=north"})))
    result = events[-1]["data"]["output"]
    assert (result["dialogue_state"], [message.text for message in result["messages"]]) == (NORTH, ["area=north", "ok"])


def test_synchronizer_parses_a_reply_after_it_has_streamed():
    log = []
    model = GenericFakeChatModel(messages=iter(["Try name=Elm", "Booked"]))
    middleware = [
        DialogueStateMiddleware("multiwoz", KeywordParser(before_parse=lambda text: log.append(f"parse {text}")))
    ]
    app = create_agent(model, middleware=middleware, checkpointer=InMemorySaver())
    for text in ("area=north", "yes"):
        for token, _ in app.stream({"messages": text}, THREAD, stream_mode="messages"):
            log.append(token.text)
    assert "|".join(log) == "parse area=north|Try| |name=Elm|parse Try name=Elm|parse yes|Booked|parse Booked"


def test_synchronizer_retries_a_reply_with_the_next_message(build_app, caplog):
    script = [acts(), RuntimeError("gone"), acts("offer hotel.name Elm"), acts("accept hotel.name"), acts()]
    app = build_app(ScriptedModel(*script), "Try Elm.", checkpointer=InMemorySaver())
    assert app.invoke({"messages": "Hello."}, THREAD)["dialogue_turn"]["error"] is None
    assert "gone" in caplog.text
    assert app.invoke({"messages": "Yes."}, THREAD)["dialogue_state"] == {"hotel": {"name": "Elm"}}


class FailingParser(KeywordParser):
    """Raises `error` for each text in `failing_texts`."""

    def __init__(self, error, *failing_texts):
        super().__init__(before_parse=self.raise_error)
        self.error, self.failing_texts, self.failure_count = error, set(failing_texts), 0

    def raise_error(self, text):
        if text in self.failing_texts:
            self.failure_count += 1
            raise self.error


@pytest.mark.parametrize("error", [ModelError("down"), ModelUnavailableError("429"), InvalidResponseError("bad")])
def test_synchronizer_retries_failed_messages_in_order(build_app, is_async, error):
    parser = FailingParser(error, "people=6")
    app = build_app(parser, checkpointer=InMemorySaver())
    for text in ("people=2", "people=6", "stay=3"):
        result = send_messages(app, text, is_async=is_async)
    assert str(error) in result["dialogue_turn"]["error"]
    assert (result["dialogue_state"], result["messages"][-1].text) == ({"hotel": {"people": 2}}, "ok")
    parser.failing_texts.clear()
    turn = send_messages(app, "stay=4", is_async=is_async)["dialogue_turn"]
    assert (turn["turn"], turn["error"], turn["state"]) == (3, None, {"hotel": {"people": 6, "stay": 4}})
    assert parser.parsed["user"] == ["people=2", "people=6", "stay=3", "stay=4"]


def test_synchronizer_keeps_the_flag_until_the_message_is_read():
    parser, model = FailingParser(ModelError("down"), "people=6"), create_model("ok", call_tool("unknown"))
    app = create_agent(model, middleware=[DialogueStateMiddleware("multiwoz", parser)], checkpointer=InMemorySaver())
    send_messages(app, "people=2", "people=6", "Hm.")
    assert parser.failure_count == 2  # once for each run
    parser.failing_texts.clear()
    send_messages(app, "Hm.")
    assert ["lacks_last_message" in get_context(prompt) for prompt in model.prompts] == [False, True, True, True, False]


def test_synchronizer_loses_no_message_in_a_long_outage_with_trimming(build_app):
    texts = [f"people={count}" for count in range(1, 8)]
    parser = FailingParser(ModelError("down"), "area=north", "ok", *texts)
    app = build_app(parser, checkpointer=InMemorySaver())
    messages = send_messages(app, "area=north", *texts)["messages"]
    parser.failing_texts.clear()
    result = send_messages(app, [*(RemoveMessage(message.id) for message in messages[:-2]), HumanMessage("Thanks.")])
    assert result["dialogue_state"] == {"hotel": {"area": "north", "people": 7}}


def test_synchronizer_drops_a_failed_message_that_the_user_deleted(build_app):
    app = build_app(FailingParser(ModelError("down"), "people=6"), checkpointer=InMemorySaver())
    messages = send_messages(app, "people=2", "people=6")["messages"]
    turn = send_messages(app, [*(RemoveMessage(message.id) for message in messages[2:]), "stay=3"])["dialogue_turn"]
    assert (turn["turn"], turn["error"], turn["state"]) == (1, None, {"hotel": {"people": 2, "stay": 3}})


def test_synchronizer_skips_a_message_that_fails_in_three_runs(build_app):
    app = build_app(FailingParser(ModelUnavailableError("timeout"), "stars=3"), checkpointer=InMemorySaver())
    turn = send_messages(app, "area=north", "stars=3", "stay=2", "people=2")["dialogue_turn"]
    assert (turn["error"], turn["state"]) == (None, {"hotel": {"area": "north", "stay": 2, "people": 2}})


@pytest.mark.parametrize(
    ("text", "error"), [("West. " * 10_000, "50,000"), ("Westen.", "not English")], ids=["long", "unreadable"]
)
def test_synchronizer_does_not_retry_a_permanent_failure(build_app, text, error):
    app = build_app(FailingParser(UnreadableTextError("not English"), "Westen."), checkpointer=InMemorySaver())
    assert error in send_messages(app, "area=north", text)["dialogue_turn"]["error"]
    turn = send_messages(app, "stars=3")["dialogue_turn"]
    assert (turn["turn"], turn["error"], get_changes(turn)) == (2, None, [("stars", 3)])


@pytest.mark.parametrize("error", [ModelError("down"), InvalidResponseError("bad")])
def test_synchronizer_tracks_the_user_after_an_unparsable_reply(build_app, error):
    app = build_app(FailingParser(error, "Elm is full."), "name=Elm?", "Elm is full.", checkpointer=InMemorySaver())
    turn = send_messages(app, "Hello.", "Hm.", "people=6")["dialogue_turn"]
    assert (turn["error"], turn["state"], turn["offers"]) == (None, {"hotel": {"people": 6}}, {})
