"""An ordering agent with a cart, a search tool and a confirmation. Its tools are its schema.

As a script, it plays two orders with scripted models. `make studio` serves it with a real model.
"""

from datetime import time
from typing import Literal

from langchain.agents import create_agent
from langchain.messages import AIMessage, ToolMessage
from langchain.tools import ToolRuntime, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel, Field

from parsingdst import DialogueStateMiddleware, offer_options
from parsingdst.graph.studio import chat_model
from parsingdst.testing import ScriptedModel, acts

SHOPS = {
    "north": {"shop-17": "Mill Lane", "shop-42": "Station Road"},
    "south": {"shop-58": "Harbour Street"},
}
PROMPT = "You take coffee orders. Find a shop, ask for what is missing, and place the order. Reply briefly."


class Item(BaseModel):
    """One line of the cart."""

    drink: Literal["latte", "espresso", "mocha", "tea"]
    size: Literal["small", "large"]
    quantity: int = Field(default=1, ge=1, le=12)


@tool
def find_shops(area: Literal["north", "south"], runtime: ToolRuntime) -> Command:
    """Search for the shops in an area of town."""
    options = [{"shop_id": shop_id, "label": name} for shop_id, name in SHOPS[area].items()]
    result = ToolMessage(", ".join(option["label"] for option in options), tool_call_id=runtime.tool_call_id)
    return Command(update={"messages": [result], **offer_options("place_order", options)})


@tool
def place_order(items: list[Item], shop_id: str, pickup_time: time) -> str:
    """Order drinks for collection from a shop."""
    lines = ", ".join(f"{item.quantity} {item.size} {item.drink}" for item in items)
    return f"Ordered {lines} at {shop_id} for {pickup_time:%H:%M}."


def build_agent(model, parser=None, checkpointer=None, middleware=()):
    """Return the agent. Without `parser`, its own model parses the messages."""
    tracker = DialogueStateMiddleware(model=parser, confirm=["place_order"])
    tools = [find_shops, place_order]
    return create_agent(
        model, tools, system_prompt=PROMPT, middleware=[tracker, *middleware], checkpointer=checkpointer
    )


def call_tool(name, call_id, **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": call_id}])


def order_drink(call_id, drink, size, quantity, pickup_time):
    items = [{"drink": drink, "size": size, "quantity": quantity}]
    return call_tool("place_order", call_id, items=items, shop_id="shop-42", pickup_time=pickup_time)


def build_script():
    """Return the user's messages, the agent's model and the parser's model for a conversation with two orders."""
    turns = [  # the user's message and its acts; the agent's responses; the acts of its reply
        (
            "Two large lattes at 8:15, from a shop in the north.",
            acts(
                "set place_order.items[1].drink latte",
                "set place_order.items[1].size large",
                "set place_order.items[1].quantity 2",
                "set place_order.pickup_time 08:15",
                "set find_shops.area north",
            ),
            [call_tool("find_shops", "call-1", area="north"), "Mill Lane or Station Road?"],
            acts("offer place_order.shop_id Mill Lane", "offer place_order.shop_id Station Road"),
        ),
        (
            "The second one.",
            acts("pick place_order 2"),
            ["Two large lattes at Station Road, 08:15. Shall I order?"],
            acts("confirm place_order"),
        ),
        (
            "Yes please.",
            acts("accept place_order"),
            [
                order_drink("call-2", "latte", "large", 12, "08:15"),  # The model gets the quantity wrong.
                order_drink("call-3", "latte", "large", 2, "08:15"),
                "Your lattes are ordered.",
            ],
            acts("done place_order"),
        ),
        (
            "And a small tea at 15:00, same shop.",
            acts(
                "set place_order.items[1].drink tea",
                "set place_order.items[1].size small",
                "set place_order.pickup_time 15:00",
                "same place_order.shop_id place_order.shop_id",
            ),
            [
                order_drink("call-4", "tea", "small", 1, "15:00"),  # It forgets to ask.
                "One small tea at Station Road, 15:00. Shall I order?",
            ],
            acts("confirm place_order"),
        ),
        (
            "Yes.",
            acts("accept place_order"),
            [order_drink("call-5", "tea", "small", 1, "15:00"), "Your tea is ordered."],
            acts("done place_order"),
        ),
    ]
    model = ScriptedModel(*(response for _, _, responses, _ in turns for response in responses))
    parser = ScriptedModel(*(parse for _, user_acts, _, reply_acts in turns for parse in (user_acts, reply_acts)))
    return [text for text, *_ in turns], model, parser


def main():
    user_messages, model, parser = build_script()
    scripted_agent = build_agent(model, parser, InMemorySaver())
    thread = {"configurable": {"thread_id": "order-1"}}
    for text in user_messages:
        print("user:", text)
        for mode, event in scripted_agent.stream({"messages": text}, thread, stream_mode=["custom", "messages"]):
            if mode == "custom":
                print("  status:", event["dialogue"]["status"])
            elif event[0].text:
                print(f"{event[0].type}: {event[0].text}")


if __name__ == "__main__":
    main()
else:
    agent = build_agent(chat_model())
