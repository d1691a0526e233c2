"""The parser, agents and graphs that the integration tests share."""

import asyncio
import json
import re
from contextlib import contextmanager
from itertools import count

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from parsingdst import DialogueState, DialogueStateMiddleware, Parser, SystemActs, UserActs, build_graph
from parsingdst.testing import ScriptedModel

THREAD = {"configurable": {"thread_id": "one"}}

_call_numbers = count()


class KeywordParser(Parser):
    """Parses "area=north" as a request or an offer, "area=" as a withdrawal, "yes", "confirm?", "done" and "second"."""

    def __init__(self, domain="hotel", before_parse=lambda text: None):
        self.domain = domain
        self.before_parse = before_parse
        self.parsed = {"system": [], "user": []}

    def parse(self, utterance):
        text, domain = utterance.text, self.domain
        self.before_parse(text)
        self.parsed[utterance.speaker].append(text)
        values = {slot: [value] for slot, value in re.findall(r"([\w.\[\]]+)=([\w-]+)", text)}
        values = {domain: values} if values else {}

        def select_domain(keyword):
            return [domain] if keyword in text else []

        if utterance.speaker == "system":
            return SystemActs(info=values, confirm=select_domain("confirm?"), done=select_domain("done"))
        offered = [slot for option in utterance.offers.get(domain, []) for slot in option.slots]
        withdrawn = re.findall(r"(\w+)=(?: |$)", text)
        return UserActs(
            request=values,
            accept={domain: offered} if text == "yes" and offered else {},
            confirm=select_domain("yes"),
            deny=select_domain("no!"),
            reopen=select_domain("instead"),
            pick={domain: 2} if "second" in text else {},
            withdraw={domain: withdrawn} if withdrawn else {},
        )


class State(MessagesState, DialogueState):
    pass


def build_agent(parser, *replies, tools=(), outer=(), inner=(), **settings):
    """Return an agent on the MultiWOZ schema, whose model gives `replies` and then "ok"."""
    middleware = [*outer, DialogueStateMiddleware("multiwoz", parser), *inner]
    return create_agent(create_model(*replies), tools, middleware=middleware, **settings)


def build_parent_graph(parser, *replies, checkpointer=None):
    """Return the equivalent graph with `build_graph` nodes."""
    model, tracker = create_model(*replies), build_graph("multiwoz", parser)
    steps = [("track", tracker), ("reply", lambda state: {"messages": model.invoke("go")}), ("prepare", tracker)]
    return StateGraph(State).add_sequence(steps).add_edge(START, "track").compile(checkpointer)


def create_model(*replies):
    return ScriptedModel(*replies, *["ok"] * 30)


def send_messages(app, *inputs, is_async=False, config=THREAD, **options):
    """Run `app` once for each input, which is a message, a list of them or a `Command`, and return the last result."""
    for item in inputs:
        arguments = ({"messages": item} if isinstance(item, str | list) else item, config)
        result = asyncio.run(app.ainvoke(*arguments, **options)) if is_async else app.invoke(*arguments, **options)
    return result


@contextmanager
def open_saver(address):
    with (PostgresSaver if address.startswith("postgres") else SqliteSaver).from_conn_string(address) as saver:
        saver.setup()
        yield saver


def call_tool(tool_name, /, *, text="", **arguments):
    """Return an assistant message that calls one tool."""
    return AIMessage(text, tool_calls=[{"name": tool_name, "args": arguments, "id": f"call-{next(_call_numbers)}"}])


def join_calls(*messages):
    """Return one assistant message with the tool calls of `messages`."""
    return AIMessage("", tool_calls=[call for message in messages for call in message.tool_calls])


def get_context(prompt):
    """Return the latest dialogue state in the messages of a model call."""
    return json.loads(re.findall(r"\[dialogue state]\n(.*)", "\n".join(message.text for message in prompt))[-1])


def get_changes(turn):
    return [(change["slot"], change["new"]) for change in turn["changes"]]


def get_tool_results(result):
    return [message.text for message in result["messages"] if message.type == "tool"]
