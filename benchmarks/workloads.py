"""Synthetic inputs for the benchmarks, and chat models that parse them instantly. Nothing is tuned on these."""

import json
import random
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import BaseModel

from parsingdst import Schema, SystemActs, UserActs
from parsingdst.dialogue.readers import read_dialogues
from parsingdst.parsers.base import Parser, Utterance
from parsingdst.testing import acts
from tests.mock_server import ChatServer, Handler

type Conversation = list[tuple[str | None, str]]  # the system and user text of each exchange

_DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_AREAS = ["north", "south", "east", "west", "centre"]
_SIZES = ("small", "medium", "large")
# The system text, the user text, the slot that the user sets, and its values.
_EXCHANGE_TEMPLATES = [
    ("Which part of town would you like to stay in?", "A hotel in the {}, please.", "hotel.area", _AREAS),
    ("And how many nights is the stay?", "We will stay for {} nights.", "hotel.stay", list("12345")),
    ("Noted. Is there anything else today?", "I need a table for {} people.", "restaurant.people", list("2468")),
    ("On which day should I book the table?", "Book the table on {}.", "restaurant.day", _DAYS),
    ("Done. Will you need to travel as well?", "Find me a train on {}.", "train.day", _DAYS),
    ("I can suggest some sights too. Where?", "Something to see in the {}.", "attraction.area", _AREAS),
]


class OrderLine(BaseModel):
    drink: Literal["tea", "coffee"]
    size: Literal["small", "medium", "large"]


def place_order(items: list[OrderLine]) -> str:
    """Order drinks."""
    return f"Ordered {len(items)} drinks."


def generate_conversation(turn_count: int, seed: int = 0) -> Conversation:
    """Return exchanges on the built-in schema, in which every user message sets a slot."""
    generator = random.Random(seed)
    templates = (_EXCHANGE_TEMPLATES[index % len(_EXCHANGE_TEMPLATES)] for index in range(turn_count))
    return [
        (system_text if index else None, user_text.format(generator.choice(values)))
        for index, (system_text, user_text, _, values) in enumerate(templates)
    ]


def generate_order_conversation(record_count: int, change_count: int) -> Conversation:
    """Return exchanges that add `record_count` records to `place_order`, and then change one field each."""
    return [
        ("Anything else?", f"Drink {index % record_count + 1} is a {_SIZES[index // record_count % 3]} tea.")
        for index in range(record_count + change_count)
    ]


def load_conversations(path: Path | None) -> list[Conversation]:
    """Return the dialogues in `path` or, without one, as many synthetic turns as MultiWOZ's test set has."""
    if path is None:
        return [generate_conversation(8, seed) for seed in range(921)]
    return [[(turn.system, turn.user) for turn in dialogue.exchanges] for dialogue in read_dialogues(path)]


def write_chat_log(path: Path, conversations: list[Conversation]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        for exchanges in conversations:
            pairs = (pair for exchange in exchanges for pair in zip(("assistant", "user"), exchange, strict=True))
            messages = [{"role": role, "content": text} for role, text in pairs if text]
            print(json.dumps({"messages": messages}), file=file)
    return path


def build_wide_schema(domain_count: int) -> Schema:
    """Return the built-in schema, padded with unrelated domains to `domain_count` (at most 55)."""
    products = ["kayak", "piano", "tent", "drill", "camera", "gown", "trailer", "telescope", "kiln", "ladder"]
    builtin_domains = Schema.load("multiwoz").domains
    tasks = [(verb, product) for verb in ("hire", "repair", "sell", "insure", "store") for product in products]
    extra_domains = {
        f"{verb}_{product}": {
            "description": f"{verb} a {product}",
            "slots": {
                "brand": {"description": f"maker of the {product}"},
                "size": {"type": "choice", "values": _SIZES},
                "price": {"type": "number", "description": "amount of money"},
                "date": {"type": "date", "description": f"day to {verb} it"},
            },
        }
        for verb, product in tasks[: domain_count - len(builtin_domains)]
    }
    return Schema.from_dict({"domains": builtin_domains | extra_domains})


def get_gold_response(user_prompt: str) -> dict[str, Any]:
    """Return the correct response of `default`'s parser to a prompt about a synthetic message."""
    if match := re.search(r"Drink (\d+) is a (\w+) tea", user_prompt):
        path = f"place_order.items[{match[1]}]"
        return acts(f"set {path}.drink tea", f"set {path}.size {match[2]}")
    for _, user_text, slot, _ in _EXCHANGE_TEMPLATES:
        if match := re.search(user_text.format(r"(\w+)"), user_prompt):
            return acts(f"set {slot} {match[1]}")
    return acts()


class InstantParser(Parser):
    """Offers a name in each system utterance and changes a slot in each user message, so that the rules always run."""

    def parse(self, utterance: Utterance) -> SystemActs | UserActs:
        if utterance.speaker == "system":
            return SystemActs(info={"hotel": {"name": ["Elm Lodge"]}})
        people = utterance.state.get("hotel", {}).get("people")
        return UserActs(request={"hotel": {"area": ["north"], "people": [3 if people == 2 else 2]}})


class FunctionChatModel(BaseChatModel):
    """A chat model that returns `respond(messages)` with no delay."""

    respond: Callable[[list[BaseMessage]], AIMessage]

    @property
    def _llm_type(self) -> str:
        return "function"

    def bind_tools(self, *args: Any, **kwargs: Any) -> BaseChatModel:
        return self

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self.respond(messages))])


def create_gold_model() -> BaseChatModel:
    """Return a model for `default` that parses the synthetic messages correctly."""
    return FunctionChatModel(respond=lambda messages: AIMessage(json.dumps(get_gold_response(messages[-1].text))))


@contextmanager
def serve_chat_model(respond: Callable[[dict[str, Any]], Any]) -> Iterator[str]:
    """Yield the URL of a loopback chat server. It has its own process, so it does not contend for the client's GIL."""
    Handler.protocol_version, Handler.disable_nagle_algorithm = "HTTP/1.1", True  # like production servers
    server = ChatServer(respond)
    process = get_context("fork").Process(target=server.serve_forever, daemon=True)
    process.start()
    try:
        yield server.url
    finally:
        process.kill()
        server.server_close()


def measure_seconds(function: Callable[..., object], *arguments: Any) -> float:
    start_time = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start_time
