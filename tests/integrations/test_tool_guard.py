"""Task completion, `guard` and `confirm` in an agent."""

from datetime import date, datetime
from typing import Literal

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import HumanMessage, RemoveMessage, ToolMessage
from langchain_core.tools import ToolException
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel, SecretStr

from parsingdst import DialogueStateMiddleware, InputError, ModelError, edit_slots
from parsingdst.errors import UnreadableTextError
from parsingdst.testing import ScriptedModel, acts
from tests.integrations.helpers import (
    THREAD,
    KeywordParser,
    call_tool,
    create_model,
    get_context,
    get_tool_results,
    join_calls,
    send_messages,
)

REQUEST = "amount=500 recipient=Alice"


@tool
def transfer(
    amount: float,
    recipient: str,
    account: Literal["current", "savings"] = "current",
    promo: str | None = None,
    note: str | None = None,
    quote_id: str | None = None,
    idempotency_key: str | None = None,
) -> str:
    """Send money."""
    if recipient == "Nobody":
        raise ToolException("unknown recipient")
    return f"sent {amount:g}"


transfer.handle_tool_error = True


@tool
def get_quote() -> str:
    """Get a quote."""
    return '{"quote_id": "q-731", "promo": "SAVE10", "balance": 5000}'


def call_transfer(**arguments):
    return call_tool("transfer", **{"amount": 500, "recipient": "Alice"} | arguments)


def build_bank(*replies, tools=(transfer, get_quote), outer=(), inner=(), parser=None, **options):
    tracker = DialogueStateMiddleware(model=parser or KeywordParser("transfer"), **options or {"guard": ["transfer"]})
    middleware = [*outer, tracker, *inner]
    return create_agent(create_model(*replies), tools, middleware=middleware, checkpointer=InMemorySaver())


@pytest.mark.parametrize(
    ("text", "expected"),
    [("recipient=Bob", {"recipient": "Bob"}), ("recipient=Bob instead", {"amount": 500, "recipient": "Bob"})],
)
def test_tool_success_completes_its_domain(is_async, text, expected):
    app = build_bank(call_transfer(), "Sent amount=500 account=savings", prepare=True)
    result = send_messages(app, REQUEST, is_async=is_async)
    assert (result["dialogue_turn"]["status"], result["dialogue_next"]["offers"]) == ({"transfer": "completed"}, {})
    assert send_messages(app, text, is_async=is_async)["dialogue_state"] == {"transfer": expected}


def test_tool_success_completes_its_domain_in_an_imported_history():
    messages = send_messages(build_bank(call_transfer()), REQUEST)["messages"]
    result = send_messages(build_bank(), [*messages, HumanMessage("recipient=Bob")])
    assert result["dialogue_state"] == {"transfer": {"recipient": "Bob"}}


@pytest.mark.parametrize("replies", [["It is done."], [call_transfer(recipient="Nobody"), "It is done."]])
def test_tool_domain_is_not_completed_by_an_error_or_by_the_assistant(replies):
    result = send_messages(build_bank(*replies), "amount=500 recipient=Nobody", "Thanks.")
    assert result["dialogue_turn"]["status"] == {"transfer": "ready"}


@pytest.mark.parametrize(
    "arguments",
    [
        {"amount": "500.00", "recipient": " alice"},
        {"account": "current", "promo": None},
        {"quote_id": "q-731"},
        {"promo": "SAVE10"},
        {"idempotency_key": "k-123", "note": "requested in chat"},
    ],
    ids=str,
)
def test_guard_passes_equivalent_and_agent_supplied_arguments(is_async, arguments):
    app = build_bank(call_tool("get_quote"), call_transfer(**arguments))
    assert get_tool_results(send_messages(app, REQUEST, is_async=is_async))[-1] == "sent 500"


@pytest.mark.parametrize(
    ("texts", "arguments", "expected"),
    [
        ([REQUEST], {"amount": 5000}, "amount is 5000, but the user asked for 500"),
        ([REQUEST], {"amount": 500.001}, "amount is 500.001"),
        ([REQUEST], {"recipient": "Alicia"}, 'recipient is "Alicia"'),
        ([REQUEST], {"account": "savings"}, "has not asked for"),
        ([REQUEST], {"quote_id": "q-732"}, "quote_id"),
        ([REQUEST], {"note": "Alice"}, "note"),
        (["recipient=Alice"], {"amount": 5000}, "has not asked for"),
        ([f"{REQUEST} account=savings"], {}, 'account is "current", but the user asked for "savings"'),
        ([f"{REQUEST} note=rent"], {}, "note is missing"),
        ([f"{REQUEST} note=rent"], {"promo": "rent"}, "promo"),
        ([REQUEST, "amount=50"], {}, "the user asked for 50"),
        ([f"{REQUEST} account=brokerage"], {}, "latest value for account was refused"),
        ([REQUEST], {"amount": "500.001"}, "amount is"),
        ([REQUEST, "amount=lots"], {}, "latest value for amount was refused"),
        ([f"{REQUEST} promo=SAVE10", "promo="], {"promo": "SAVE10"}, "promo"),
        ([f"{REQUEST} note=rent", "note="], {"note": "rent"}, "note"),
    ],
)
def test_guard_blocks_arguments_that_differ(texts, arguments, expected):
    app = build_bank(*["ok"] * (len(texts) - 1), call_tool("get_quote"), call_transfer(**arguments))
    result = send_messages(app, *texts)
    blocked = result["messages"][-2]
    assert (blocked.status, expected in blocked.text) == ("error", True), blocked.text
    assert result["dialogue_turn"]["status"]["transfer"] != "completed"


@pytest.mark.parametrize("is_parallel", [False, True])
def test_guard_runs_a_task_once(is_parallel):
    calls = [call_transfer(amount=5000), call_transfer(), call_transfer()]
    result = send_messages(build_bank(*([join_calls(*calls)] if is_parallel else calls)), REQUEST)
    assert [text == "sent 500" for text in get_tool_results(result)] == [False, True, False]


@pytest.mark.parametrize(("recipient", "expected"), [("Bob", "sent 500"), ("Alice", "ruled out")])
def test_guard_passes_any_value_but_an_excluded_one_for_dontcare(recipient, expected):
    parser = ScriptedModel(
        acts("set transfer.amount 500", "set transfer.recipient dontcare", "exclude transfer.recipient Alice"), acts()
    )
    app = build_bank(call_transfer(recipient=recipient), parser=parser)
    assert expected in get_tool_results(send_messages(app, "500 to anyone but Alice."))[0]


def test_guard_blocks_the_values_of_the_previous_task():
    app = build_bank(call_transfer(), "Sent.", call_transfer(recipient="Bob"))
    assert "amount is 500, but the user has not" in get_tool_results(send_messages(app, REQUEST, "recipient=Bob"))[-1]


class Item(BaseModel):
    name: str
    quantity: int = 1
    extras: list[Literal["ice", "lemon"]] = []


class Address(BaseModel):
    city: str
    floor: int | None = None


@tool
def place_order(items: list[Item], address: Address, due: datetime, pin: SecretStr, quote_id: str) -> str:
    """Order."""
    return "ordered"


TEA, COLA = {"name": "tea", "quantity": 2, "extras": ["ice", "lemon"]}, {"name": "cola"}
ORDER = {
    "items": [TEA, COLA],
    "address": {"city": "Leeds"},
    "due": "2031-05-14T19:00:00",
    "pin": "aB12",
    "quote_id": "q",
}
ORDER_STATE = {
    "items": [TEA, COLA],
    "address_city": "Leeds",
    "due_date": date(2031, 5, 14),
    "due_time": "19:00",
    "pin": "aB12",
}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, "ordered"),
        ({"items": [COLA | {"quantity": 1}, TEA | {"extras": ["lemon", "ice"]}], "due": "2031-05-14 19:00"}, "ordered"),
        ({"items": [TEA]}, 'items lacks {"name": "cola"}'),
        ({"items": [TEA, COLA, COLA]}, "items[3] is"),
        ({"items": [TEA | {"extras": ["ice"]}, COLA]}, "items[1].extras"),
        ({"items": [{"name": "tea", "extras": TEA["extras"]}, COLA | {"quantity": 2}]}, "items[1].quantity is 1"),
        ({"items": "tea"}, "is not a record"),
        ({"address": {"city": "Leeds", "floor": 3}}, "address_floor is 3"),
        ({"due": "2031-05-14T07:00:00"}, "due_time"),
        ({"pin": "ab12"}, "pin is not the value that the user gave"),
    ],
)
def test_guard_compares_records_and_nested_models(arguments, expected):
    parser = KeywordParser("place_order")
    replies = ["confirm?", call_tool("place_order", **ORDER | arguments)]
    app = build_bank(*replies, tools=[place_order], parser=parser, confirm=["place_order"])
    [result] = get_tool_results(
        send_messages(app, {"messages": "Hi.", **edit_slots({"place_order": ORDER_STATE})}, "yes")
    )
    assert expected in result
    assert "aB12" not in result


@pytest.mark.parametrize(
    ("question", "answer", "runs"),
    [
        ("confirm?", "yes", True),
        ("confirm?", "no!", False),
        ("Anything else?", "yes", False),
        ("confirm?", "yes note=x", False),
    ],
)
def test_confirm_needs_a_yes_to_exactly_these_values(is_async, question, answer, runs):
    note = {"note": "x"} if "note" in answer else {}
    app = build_bank(call_transfer(), question, call_transfer(**note), confirm=["transfer"])
    first, second = get_tool_results(send_messages(app, REQUEST, answer, is_async=is_async))
    assert "has not confirmed" in first
    assert (second == "sent 500") is runs


@pytest.mark.parametrize("option", ["guard", "confirm"])
def test_guard_fails_closed_while_a_message_is_untracked(option):
    def fail_parse(text):
        if text == "amount=50":
            raise ModelError("down")

    replies = ["confirm?", "ok", call_transfer(), "ok", call_transfer()]
    app = build_bank(*replies, parser=KeywordParser("transfer", fail_parse), **{option: ["transfer"]})
    results = get_tool_results(send_messages(app, REQUEST, "yes", "amount=50", "Go on."))
    assert ["could not be tracked" in text for text in results] == [True, True]


def test_guard_needs_a_confirmation_after_a_skipped_message():
    def fail_parse(text):
        if text == "Nur fünfzig.":
            raise UnreadableTextError("not English")

    replies = ["ok", "Pardon?", call_transfer(), "confirm?", call_transfer()]
    app = build_bank(*replies, parser=KeywordParser("transfer", fail_parse))
    first, second = get_tool_results(send_messages(app, REQUEST, "Nur fünfzig.", "Go on.", "yes"))
    assert ("may be out of date" in first, second) == (True, "sent 500")


def resume_review(app, decision, mode="batched", update=None, **options):
    [interrupt] = app.get_state(THREAD).interrupts
    resume = {"decisions": [decision]} if mode == "batched" else decision
    return send_messages(app, Command(resume={interrupt.id: resume}, update=update), **options)


@pytest.mark.parametrize("mode", ["batched", "per_call"])
@pytest.mark.parametrize("position", ["outer", "inner"])
def test_reviewer_edit_passes_the_guard_and_reaches_the_state(mode, position, is_async):
    review = HumanInTheLoopMiddleware({"transfer": True}, interrupt_mode=mode, edit_notice=None)
    app = build_bank(call_transfer(), **{position: [review]})
    send_messages(app, REQUEST, is_async=is_async)
    action = {"name": "transfer", "args": {"amount": 300, "recipient": "Alice"}}
    result = resume_review(app, {"type": "edit", "edited_action": action}, mode, is_async=is_async)
    turn = result["dialogue_turn"]
    assert get_tool_results(result) == ["sent 300"]
    assert turn["state"]["transfer"] == turn["completed"][0]["slots"] == action["args"]
    assert turn["changes"][-1]["said"] == "edited by a reviewer"


@pytest.mark.parametrize("decision", [{"type": "reject"}, {"type": "respond", "message": "Later."}])
def test_reviewer_response_does_not_complete_the_task(decision):
    app = build_bank(call_transfer(), outer=[HumanInTheLoopMiddleware({"transfer": True})])
    send_messages(app, REQUEST)
    assert resume_review(app, decision)["dialogue_turn"]["status"] == {"transfer": "ready"}


def test_guard_blocks_a_call_after_an_edit_during_its_interrupt():
    app = build_bank(call_transfer(), outer=[HumanInTheLoopMiddleware({"transfer": True})])
    send_messages(app, REQUEST)
    result = resume_review(app, {"type": "approve"}, update=edit_slots({"transfer": {"amount": 5}}))
    assert "has just changed" in get_tool_results(result)[0]


def test_direct_tool_completes_its_domain_after_an_interrupt():
    tools = [transfer.model_copy(update={"return_direct": True})]
    app = build_bank(call_transfer(), tools=tools, outer=[HumanInTheLoopMiddleware({"transfer": True})])
    send_messages(app, REQUEST)
    assert resume_review(app, {"type": "approve"})["dialogue_turn"]["status"] == {"transfer": "completed"}


def test_agent_supplied_argument_is_neither_required_nor_checked():
    app = build_bank("confirm?", call_transfer(), confirm=["transfer"], agent_supplied=["transfer.amount"])
    assert get_tool_results(send_messages(app, "recipient=Alice", "yes")) == ["sent 500"]


@pytest.mark.parametrize(("recipient_slot", "expected"), [("recipient", "sent 500"), ("payee", "cannot be checked")])
def test_tool_domains_maps_a_tool_to_a_domain_of_the_schema(recipient_slot, expected):
    slots = {"amount": {"type": "number"}, recipient_slot: {"required": True}, "mood": {}}
    options = {"schema": {"domains": {"payment": {"slots": slots}}}, "tool_domains": {"transfer": "payment"}}
    app = build_bank(call_transfer(), parser=KeywordParser("payment"), guard=["transfer"], **options)
    assert expected in get_tool_results(send_messages(app, f"amount=500 {recipient_slot}=Alice mood=calm"))[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guard": ["tranfser"]}, "unknown tool 'tranfser'; did you mean 'transfer'"),
        ({"confirm": "transfer"}, "confirm must be a list of names"),
        ({"guard": ["transfer"], "schema": "multiwoz"}, "tool_domains"),
        ({"tool_domains": {"transfer": "payment"}}, "needs a schema"),
        ({"agent_supplied": ["transfer.amuont"]}, "did you mean 'amount'"),
    ],
)
def test_guard_options_are_validated(options, message):
    with pytest.raises(InputError, match=message):
        send_messages(build_bank(**options), REQUEST)


def test_reviewer_edit_reaches_the_state_when_the_tool_returns_a_command():
    @tool("transfer")
    def send_money(amount: float, recipient: str, runtime: ToolRuntime) -> Command:
        """Send money."""
        return Command(update={"messages": [ToolMessage("sent", tool_call_id=runtime.tool_call_id)]})

    app = build_bank(call_transfer(), tools=[send_money], outer=[HumanInTheLoopMiddleware({"transfer": True})])
    send_messages(app, REQUEST)
    action = {"name": "transfer", "args": {"amount": 300, "recipient": "Alice"}}
    assert resume_review(app, {"type": "edit", "edited_action": action})["dialogue_state"]["transfer"] == action["args"]


def rewind_thread(app, index, *messages, **options):
    """Delete the thread's messages from `index` on, and run `app` with `messages` in their place."""
    removals = [RemoveMessage(message.id) for message in app.get_state(THREAD).values["messages"][index:]]
    return send_messages(app, [*removals, *messages], **options)


@pytest.mark.parametrize("option", ["guard", "confirm"])
@pytest.mark.parametrize(("index", "resent"), [(3, []), (2, ["yes"])], ids=["regenerate", "edit and resend"])
def test_guard_needs_a_new_confirmation_after_its_call_is_rolled_back(option, index, resent, is_async):
    replies = [reply for text in ("Sent.", "ok", "Again, confirm?", "Sent.") for reply in (call_transfer(), text)]
    app = build_bank("confirm?", *replies, **{option: ["transfer"]})
    assert get_tool_results(send_messages(app, REQUEST, "yes", is_async=is_async)) == ["sent 500"]
    for _ in range(2):
        [blocked] = get_tool_results(rewind_thread(app, index, *resent, is_async=is_async))
        assert "already run" in blocked
    assert get_tool_results(send_messages(app, "yes", is_async=is_async))[-1] == "sent 500"


def test_guard_blocks_a_call_that_is_regenerated_after_a_failed_run(is_async):
    app = build_bank(call_transfer(), TimeoutError("no response"), call_transfer())
    with pytest.raises(TimeoutError):
        send_messages(app, REQUEST, is_async=is_async)
    assert "already run" in get_tool_results(rewind_thread(app, 1, is_async=is_async))[0]


def test_guard_passes_after_a_rollback_of_a_blocked_call():
    app = build_bank(call_transfer(amount=5000), "Sorry.", call_transfer())
    send_messages(app, REQUEST)
    assert get_tool_results(rewind_thread(app, 1)) == ["sent 500"]


def test_guard_reports_a_rolled_back_call_to_the_model_until_it_is_confirmed():
    model = create_model(call_transfer(), "Sent.", "ok", call_transfer())
    middleware = [DialogueStateMiddleware(model=KeywordParser("transfer"), guard=["transfer"])]
    app = create_agent(model, [transfer], middleware=middleware, checkpointer=InMemorySaver())
    send_messages(app, REQUEST)
    rewind_thread(app, 0, REQUEST)
    assert get_context(model.prompts[-1])["already_called"] == ["transfer"]
    assert "already run" in get_tool_results(send_messages(app, "Thanks."))[0]


def test_guard_passes_after_a_rollback_that_keeps_the_earlier_call():
    app = build_bank(call_transfer(), "Sent.", "ok", call_transfer(recipient="Bob"))
    send_messages(app, REQUEST, "Thanks.")
    assert get_tool_results(rewind_thread(app, 4, "amount=500 recipient=Bob")) == ["sent 500"] * 2


@pytest.mark.parametrize(("answer", "amount", "expected"), [("no!", 500, "declined"), ("no! amount=50", 50, "sent 50")])
def test_guard_blocks_values_that_the_user_declined(answer, amount, expected):
    app = build_bank("confirm?", call_transfer(amount=amount))
    assert expected in get_tool_results(send_messages(app, REQUEST, answer))[0]


@pytest.mark.parametrize(
    ("expected", "actual", "runs"),
    [
        ("jo.ann@example.com", "Jo.Ann@example.com", True),
        ("St. John's Ltd.", "st johns ltd", True),
        ("jo.ann@example.com", "joann@example.com", False),
        ("jo-ann@example.com", "jo_ann@example.com", False),
        ("/srv/logs/old", "/srv/logs /old", False),
        ("my-shop.example", "myshop.example", False),
        ("$20 fund", "€20 fund", False),
        ("*.log", ".log", False),
    ],
)
def test_guard_compares_significant_punctuation(expected, actual, runs):
    seed = edit_slots({"transfer": {"recipient": expected}})
    result = send_messages(build_bank(call_transfer(recipient=actual)), {"messages": "amount=500", **seed})
    assert (get_tool_results(result) == ["sent 500"]) is runs


def run_booking(search_result, text, hotel_id, reply="ok"):
    """Return whether a guarded tool runs with `hotel_id` after a search, `reply` and the user's message `text`."""

    @tool
    def book(hotel_id: str, nights: int) -> str:
        """Book a hotel."""
        return "booked"

    search = tool("search", description="Search.")(lambda: search_result)
    replies = [call_tool("search"), reply, call_tool("book", hotel_id=hotel_id, nights=2)]
    app = build_bank(*replies, tools=[search, book], parser=KeywordParser("book"), guard=["book"])
    return get_tool_results(send_messages(app, "Search.", f"nights=2 {text}"))[-1] == "booked"


@pytest.mark.parametrize(
    "search_result",
    [
        {"hotels": [{"id": "h-17", "name": "Elm Lodge", "near": "Oak"}, {"id": "h-42", "name": "Oak House"}]},
        [{"hotelId": "h-17", "title": "Oak Barn"}, {"hotelId": "h-42", "title": "Oak", "owner_id": "u-1"}],
        [{"hotel_id": "h-17", "tree": "elm"}, {"hotel_id": "h-42", "tree": "oak"}],
        "1. Elm Lodge (h-17), from 90\n2. Oak House (h-42), from 120",
    ],
    ids=["nested", "exact label", "no name", "text"],
)
def test_guard_resolves_a_label_to_the_identifier_of_a_search_result(search_result):
    arguments = ["h-42", "h-17", "u-1", "Oak"]
    assert [value for value in arguments if run_booking(search_result, "hotel_id=Oak", value)] == ["h-42"]


def test_guard_blocks_the_identifier_of_a_label_that_is_only_offered():
    assert not run_booking([{"id": "h-42", "name": "Oak House"}], "", "h-42", reply="hotel_id=Oak?")


@pytest.mark.parametrize("hotel_id", ["1042", "XKCDQ", "Oak"])
def test_guard_passes_the_identifier_that_the_user_gave(hotel_id):
    assert run_booking(f"{hotel_id} has room B12 free", f"hotel_id={hotel_id}", hotel_id)


def test_guard_does_not_resolve_an_ambiguous_label():
    search_result = [{"id": "h-17", "name": "Oak Barn"}, {"id": "h-42", "name": "Oak House"}]
    assert not run_booking(search_result, "hotel_id=Oak", "h-42")


@pytest.mark.parametrize(
    ("returned", "altered"), [(4217, "4218"), ("9f3c-ab71-e0d2", "9f3c-ac71-e0d2"), ("htl_8Kq2ZpX", "htl_8Kq2Zp")]
)
def test_guard_blocks_an_altered_identifier_from_a_search(returned, altered):
    assert [run_booking([{"id": returned}], "", value) for value in (str(returned), altered)] == [True, False]


@pytest.mark.parametrize(
    ("agent_supplied", "expected"), [([], "cannot be checked"), (["payment.recipient"], "sent 500")]
)
def test_guard_fails_closed_when_an_optional_slot_has_another_name(agent_supplied, expected):
    slots = {"amount": {"type": "number"}, "payee": {}} | ({"recipient": {}} if agent_supplied else {})
    options = {"schema": {"domains": {"payment": {"slots": slots}}}, "tool_domains": {"transfer": "payment"}}
    parser = KeywordParser("payment")
    app = build_bank(call_transfer(), parser=parser, guard=["transfer"], agent_supplied=agent_supplied, **options)
    assert expected in get_tool_results(send_messages(app, "amount=500 payee=Bob"))[0]


def test_guard_runs_one_of_two_parallel_tools_of_a_domain():
    tools = [transfer, transfer.model_copy(update={"name": "wire"})]
    calls = join_calls(call_transfer(), call_tool("wire", amount=500, recipient="Alice"))
    options = {"schema": [transfer], "tool_domains": {"wire": "transfer"}, "guard": ["transfer", "wire"]}
    results = get_tool_results(send_messages(build_bank(calls, tools=tools, **options), REQUEST))
    assert [text == "sent 500" for text in results] == [True, False]


@pytest.mark.parametrize(("product_id", "expected"), [(31, "bought"), (32, "not the result that the user asked for")])
def test_guard_checks_an_identifier_against_the_name_in_its_record(product_id, expected):
    class Line(BaseModel):
        product_id: int
        shop_id: int
        name: str

    @tool
    def buy(lines: list[Line]) -> str:
        """Buy products."""
        return "bought"

    found = {"products": [{"id": 31, "name": "Blue mug"}, {"id": 32, "name": "Teapot"}], "shops": [{"id": 7}]}
    search = tool("search", description="Search.")(lambda: found)
    replies = [call_tool("search"), call_tool("buy", lines=[{"product_id": product_id, "shop_id": 7, "name": "mug"}])]
    app = build_bank(*replies, tools=[search, buy], parser=KeywordParser("buy"), guard=["buy"])
    assert expected in get_tool_results(send_messages(app, "lines[1].name=mug"))[-1]


def test_guard_runs_a_task_once_when_call_ids_repeat():
    calls = [call_tool("get_quote"), call_transfer(), call_transfer()]
    for call in calls:
        call.tool_calls[0]["id"] = "call_0"
    _, first, second = get_tool_results(send_messages(build_bank(*calls), REQUEST))
    assert (first, "already completed" in second) == ("sent 500", True)


def test_confirm_repeats_a_completed_task_after_a_new_confirmation():
    replies = ["confirm?", call_transfer(), "Sent.", call_transfer(), "Again, confirm?", call_transfer()]
    result = send_messages(build_bank(*replies, confirm=["transfer"]), REQUEST, "yes", "Once more.", "yes")
    assert [text == "sent 500" for text in get_tool_results(result)] == [True, False, True]


def test_confirm_needs_a_yes_to_the_latest_question():
    app = build_bank("confirm?", "A fee applies, confirm?", call_transfer(), confirm=["transfer"])
    assert "has not confirmed" in get_tool_results(send_messages(app, REQUEST, "yes", "Which fee?"))[0]
