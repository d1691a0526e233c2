"""The schema that the middleware derives from an agent's tools."""

import asyncio
from datetime import date, datetime

import pytest
from fastmcp import FastMCP
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, TodoListMiddleware, wrap_model_call
from langchain.tools import tool
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel, Field

from parsingdst import DialogueStateMiddleware
from parsingdst.testing import ScriptedModel, acts
from tests.integrations.helpers import KeywordParser, call_tool, create_model, get_tool_results, send_messages


@tool
def hire_bikes(count: int) -> str:
    """Hire bicycles."""
    return "hired"


@tool
def book_court(start: datetime, start_date: date) -> str:
    """Book a court."""
    return "booked"


def get_parser_prompt(tools, other_middleware=()):
    parser = ScriptedModel(acts(), acts())
    middleware = [*other_middleware, DialogueStateMiddleware(model=parser)]
    create_agent(create_model(), tools, middleware=middleware).invoke({"messages": "Hello."})
    return parser.prompts[0][0].text


def create_raw_tool(name, properties, **keywords):
    schema = {"type": "object", "properties": properties, **keywords}
    return StructuredTool(name=name, description="A tool.", args_schema=schema, func=lambda **_: "ran")


def test_schema_excludes_the_tools_of_other_middleware():
    class NotesMiddleware(AgentMiddleware):
        def __init__(self):
            self.tools = [create_raw_tool("take_note", {"text": {"type": "string"}})]

    class MemoMiddleware(AgentMiddleware):
        tools = (create_raw_tool("take_memo", {"text": {"type": "string"}}),)

    prompt = get_parser_prompt([hire_bikes], [TodoListMiddleware(), NotesMiddleware(), MemoMiddleware()])
    assert [name in prompt for name in ("hire_bikes", "write_todos", "take_note", "take_memo")] == [True, *[False] * 3]


def test_schema_includes_json_schema_tools_beside_an_unreadable_one(caplog):
    line = {"type": "object", "properties": {"code": {"type": "string", "pattern": r"^(?<prefix>\p{Lu}+)\d$"}}}
    properties = {
        "lines": {"type": "array", "items": {"$ref": "#/$defs/line"}},
        "point": {"type": "array", "items": [{"type": "number"}, {"type": "number"}]},
    }
    tools = [
        create_raw_tool("broken", {"value": {"$ref": "#/$defs/absent"}}),
        create_raw_tool("ship_lines", properties, **{"$defs": {"line": line}}),
        {"name": "raw_definition", "inputSchema": {"type": "object", "properties": {"city": {"type": "string"}}}},
        book_court,
    ]
    prompt = get_parser_prompt(tools)
    assert all(name in prompt for name in ("ship_lines", "lines[N].code", "raw_definition", "book_court"))
    assert "broken" in caplog.text


def test_guard_of_an_unreadable_tool_fails_closed():
    tools = [create_raw_tool("broken", {"value": {"$ref": "#/$defs/absent"}}), hire_bikes]
    middleware = [DialogueStateMiddleware(model=KeywordParser("hire_bikes"), guard=["broken"])]
    result = create_agent(create_model(call_tool("broken", value=1)), tools, middleware=middleware).invoke(
        {"messages": "Go."}
    )
    assert "was not run" in get_tool_results(result)[0]


@pytest.mark.filterwarnings("ignore:`langchain.mcp` is in beta")
def test_guard_checks_an_mcp_tool():
    from langchain.mcp import MCPAdapter

    server = FastMCP("shop")

    class Line(BaseModel):
        code: str = Field(pattern=r"^[A-Z]\d+$")
        quantity: int = 1

    @server.tool
    def order_parts(lines: list[Line]) -> str:
        """Order parts."""
        return "ordered"

    async def run_agent():
        async with MCPAdapter(server) as adapter:
            calls = [call_tool("order_parts", lines=[{"code": code, "quantity": 3}]) for code in ("A18", "A17")]
            middleware = [DialogueStateMiddleware(model=KeywordParser("order_parts"), guard=["order_parts"])]
            app = create_agent(create_model(*calls), await adapter.list_tools(), middleware=middleware)
            return await app.ainvoke({"messages": "lines[1].code=A17 lines[1].quantity=3"})

    result = asyncio.run(run_agent())
    blocked, ordered = get_tool_results(result)
    assert ('lines[1].code is "A18"' in blocked, ordered) == (True, "ordered")
    assert result["dialogue_turn"]["status"] == {"order_parts": "completed"}


def test_middleware_instance_serves_two_agents():
    middleware = [DialogueStateMiddleware(guard=["hire_bikes"], prepare=False)]
    court_model = ScriptedModel(acts("set book_court.start_date 2031-05-14"), "ok")
    bike_model = ScriptedModel(acts("set hire_bikes.count 2"), "ok")
    court = create_agent(court_model, [book_court], middleware=middleware).invoke({"messages": "On 2031-05-14."})
    bikes = create_agent(bike_model, [hire_bikes], middleware=middleware).invoke({"messages": "Two."})
    assert court["dialogue_state"] == {"book_court": {"start_date": "2031-05-14"}}
    assert bikes["dialogue_state"] == {"hire_bikes": {"count": 2}}
    assert "book_court" not in bike_model.prompts[0][0].text


def test_schema_keeps_a_domain_whose_tool_is_hidden():
    @wrap_model_call
    def select_tools(request, handler):
        return handler(request.override(tools=[book_court]) if len(request.messages) > 1 else request)

    middleware = [select_tools, DialogueStateMiddleware(model=KeywordParser("hire_bikes"))]
    app = create_agent(create_model(), [hire_bikes, book_court], middleware=middleware, checkpointer=InMemorySaver())
    assert send_messages(app, "count=2", "Thanks.")["dialogue_state"] == {"hire_bikes": {"count": 2}}
