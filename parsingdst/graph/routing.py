"""The edges of a pipeline. The graph is routed and drawn from this one table."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from langgraph.graph import END

from parsingdst.dialogue.turn import PendingTurn
from parsingdst.nodes.step import Step
from parsingdst.parsers.base import PARSE_FAILED, PARSE_UNREADABLE, Speaker

type Predicate = Callable[[PendingTurn], bool]

_HAS_UTTERANCE: dict[Speaker, Predicate] = {
    "system": lambda turn: turn.system_pending,
    "user": lambda turn: turn.user_text is not None,
}
_SKIP_LABELS: dict[Speaker, str] = {"system": "no system utterance", "user": "prepared"}


class Edge(NamedTuple):
    """An edge to the node `target`. After a step, the first of its edges whose `predicates` all hold is taken."""

    target: str
    predicates: Sequence[Predicate] = ()


def build_edge_table(steps: Sequence[Step]) -> dict[str, dict[str, Edge]]:
    """Return the outgoing edges of each step, by label. LangGraph draws no label that equals the target's name."""
    return {
        step.name: _build_error_edges(step, steps[index:]) | _build_success_edges(step, steps[index:])
        for index, step in enumerate(steps, 1)
    }


def select_edge(edges: dict[str, Edge], turn: PendingTurn) -> str:
    """Return the label of the edge to take after a step has returned `turn`."""
    return next(label for label, edge in edges.items() if all(predicate(turn) for predicate in edge.predicates))


def _build_error_edges(step: Step, later_steps: Sequence[Step]) -> dict[str, Edge]:
    if not step.calls_model:
        return {}
    edges = {
        "malformed": Edge(step.name, [lambda turn: bool(turn.retry_errors)]),
        "failed": Edge(END, [lambda turn: turn.error is not None]),
    }
    if step.speaker == "system":
        first_user_step = next((later.name for later in later_steps if later.speaker == "user"), END)
        edges["system utterance failed"] = Edge(first_user_step, [_is_system_utterance_discarded])
    return edges


def _is_system_utterance_discarded(turn: PendingTurn) -> bool:
    return turn.filtered_acts is not None and turn.parsers.get("system") in (PARSE_FAILED, PARSE_UNREADABLE)


def _build_success_edges(step: Step, later_steps: Sequence[Step]) -> dict[str, Edge]:
    """Return an edge to each later step that can be the next to run, up to the first that is certain to."""
    edges: dict[str, Edge] = {}
    skipped_speakers: list[Speaker] = []

    def add_edge(target: str, predicates: list[Predicate], label: str | None = None) -> None:
        label = label or (_SKIP_LABELS[skipped_speakers[-1]] if skipped_speakers else target)
        edges[f"{label}: {target}" if label in edges else label] = Edge(target, predicates)

    for later in later_steps:
        if later.speaker in skipped_speakers:
            continue
        other_speaker = later.speaker if later.speaker != step.speaker else None
        predicates = [_HAS_UTTERANCE[other_speaker]] if other_speaker else []
        if later.condition:
            add_edge(later.name, [*predicates, later.condition.predicate], later.condition.label)
            continue
        add_edge(later.name, predicates)
        if not other_speaker:
            return edges
        skipped_speakers.append(other_speaker)
    add_edge(END, [])
    return edges
