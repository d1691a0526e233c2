"""ParsingDST: a model parses each utterance into acts, and plain rules turn acts into dialogue state."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from parsingdst.dialogue.acts import Mention as Mention
    from parsingdst.dialogue.acts import SystemActs as SystemActs
    from parsingdst.dialogue.acts import UserActs as UserActs
    from parsingdst.dialogue.readers import ReadOptions as ReadOptions
    from parsingdst.dialogue.readers import read_dialogues as read_dialogues
    from parsingdst.dialogue.rules.user import ActDefinition as ActDefinition
    from parsingdst.dialogue.rules.values import write_user_value as write_user_value
    from parsingdst.dialogue.schema import Schema as Schema
    from parsingdst.dialogue.slot_types import InvalidValueError as InvalidValueError
    from parsingdst.dialogue.slot_types import SlotType as SlotType
    from parsingdst.dialogue.slot_types import ValueContext as ValueContext
    from parsingdst.dialogue.slot_types import register_slot_type as register_slot_type
    from parsingdst.dialogue.state_updates import SlotUpdate as SlotUpdate
    from parsingdst.dialogue.turn import PendingTurn as PendingTurn
    from parsingdst.dialogue.turn import Turn as Turn
    from parsingdst.errors import InputError as InputError
    from parsingdst.errors import InvalidResponseError as InvalidResponseError
    from parsingdst.errors import ModelError as ModelError
    from parsingdst.errors import ParsingDSTError as ParsingDSTError
    from parsingdst.evaluation.run import evaluate as evaluate
    from parsingdst.graph.tracker import Tracker as Tracker
    from parsingdst.integrations.data_frame import track_data_frame as track_data_frame
    from parsingdst.integrations.middleware import DialogueStateMiddleware as DialogueStateMiddleware
    from parsingdst.integrations.ray_data import track_dataset as track_dataset
    from parsingdst.integrations.state import DialogueState as DialogueState
    from parsingdst.integrations.state import complete_task as complete_task
    from parsingdst.integrations.state import edit_slots as edit_slots
    from parsingdst.integrations.state import offer_options as offer_options
    from parsingdst.integrations.subgraph import build_graph as build_graph
    from parsingdst.nodes.module import Module as Module
    from parsingdst.nodes.step import Step as Step
    from parsingdst.parsers.base import Parser as Parser
    from parsingdst.parsers.base import ParseResult as ParseResult
    from parsingdst.parsers.base import Utterance as Utterance
    from parsingdst.parsers.cascade import CascadeParser as CascadeParser
    from parsingdst.parsers.choice import ModelChoice as ModelChoice

# Names load on first use: importing LangGraph takes a second or two, which `--help` and `score` should not cost.
_MODULE_BY_NAME = {
    "ActDefinition": "dialogue.rules.user",
    "CascadeParser": "parsers.cascade",
    "DialogueState": "integrations.state",
    "DialogueStateMiddleware": "integrations.middleware",
    "InputError": "errors",
    "InvalidResponseError": "errors",
    "InvalidValueError": "dialogue.slot_types",
    "Mention": "dialogue.acts",
    "ModelChoice": "parsers.choice",
    "ModelError": "errors",
    "Module": "nodes.module",
    "ParseResult": "parsers.base",
    "Parser": "parsers.base",
    "ParsingDSTError": "errors",
    "PendingTurn": "dialogue.turn",
    "ReadOptions": "dialogue.readers",
    "Schema": "dialogue.schema",
    "SlotType": "dialogue.slot_types",
    "SlotUpdate": "dialogue.state_updates",
    "Step": "nodes.step",
    "SystemActs": "dialogue.acts",
    "Tracker": "graph.tracker",
    "Turn": "dialogue.turn",
    "UserActs": "dialogue.acts",
    "Utterance": "parsers.base",
    "ValueContext": "dialogue.slot_types",
    "build_graph": "integrations.subgraph",
    "complete_task": "integrations.state",
    "edit_slots": "integrations.state",
    "evaluate": "evaluation.run",
    "offer_options": "integrations.state",
    "read_dialogues": "dialogue.readers",
    "register_slot_type": "dialogue.slot_types",
    "track_data_frame": "integrations.data_frame",
    "track_dataset": "integrations.ray_data",
    "write_user_value": "dialogue.rules.values",
}
__all__ = list(_MODULE_BY_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'parsingdst' has no attribute {name!r}")
    return getattr(import_module(f"parsingdst.{_MODULE_BY_NAME[name]}"), name)
