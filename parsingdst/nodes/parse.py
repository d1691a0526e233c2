"""Steps 2 and 5, `parse_system` and `parse_user`: one utterance becomes acts."""

from collections.abc import Callable

from parsingdst.dialogue.acts import SystemActs, UserActs
from parsingdst.dialogue.turn import PendingTurn
from parsingdst.errors import InputError
from parsingdst.nodes.step import Condition, Step
from parsingdst.parsers.base import Parser, ParserOutput, Speaker, Utterance, to_parse_result
from parsingdst.parsers.cascade import CascadeParser

_ACT_CLASSES = {"system": SystemActs, "user": UserActs}
_NO_SYSTEM_ACTS = SystemActs()


def create_parse_step(speaker: Speaker, parser: Parser, name: str = "", condition: Condition | None = None) -> Step:
    """Return the step that sets the acts of `speaker`, and records `parser` in `Turn.parsers`.

    Args:
        speaker: Whose utterance the step parses.
        parser: It is not called for an empty utterance, or when the caller supplied the acts.
        name: The node's name. Defaults to `parse_system` or `parse_user`.
        condition: Makes the step optional.
    """

    def parse_utterance(turn: PendingTurn) -> PendingTurn:
        return _skip_parser(turn, speaker) or _store_acts(
            turn, speaker, parser, parser.parse(build_utterance(speaker, turn))
        )

    async def aparse_utterance(turn: PendingTurn) -> PendingTurn:
        return _skip_parser(turn, speaker) or _store_acts(
            turn, speaker, parser, await parser.aparse(build_utterance(speaker, turn))
        )

    return Step(name or f"parse_{speaker}", parse_utterance, speaker, aparse_utterance, True, condition)


def create_cascade_steps(
    speaker: Speaker, cascade: CascadeParser, has_invalid_value: Callable[[PendingTurn], bool]
) -> list[Step]:
    """Return one step for each parser of `cascade`. The second runs only if the first left the acts unset.

    Args:
        speaker: Whose utterance the steps parse.
        cascade: The two parsers.
        has_invalid_value: Takes the turn with the first parser's acts. If it returns True, they are discarded.
    """

    def store_if_valid(turn: PendingTurn, output: ParserOutput | None) -> PendingTurn:
        parsed_turn = None if output is None else _store_acts(turn, speaker, cascade.first, output)
        if parsed_turn and not has_invalid_value(parsed_turn):
            return parsed_turn
        return turn.replace(**{f"{speaker}_acts": None})

    def parse_utterance(turn: PendingTurn) -> PendingTurn:
        return _skip_parser(turn, speaker) or store_if_valid(
            turn, cascade.parse_if_reliable(build_utterance(speaker, turn))
        )

    async def aparse_utterance(turn: PendingTurn) -> PendingTurn:
        return _skip_parser(turn, speaker) or store_if_valid(
            turn, await cascade.aparse_if_reliable(build_utterance(speaker, turn))
        )

    is_unparsed = Condition("unsure", lambda turn: getattr(turn, f"{speaker}_acts") is None)
    return [
        Step(f"parse_{speaker}", parse_utterance, speaker, aparse_utterance),
        create_parse_step(speaker, cascade.second, f"reparse_{speaker}", is_unparsed),
    ]


def build_utterance(speaker: Speaker, turn: PendingTurn) -> Utterance:
    """Return the parser's view of `turn`. Of the system's acts, the user parser sees only `filtered_acts`."""
    is_user = speaker == "user"
    visible_acts = (is_user and turn.filtered_acts) or _NO_SYSTEM_ACTS
    return Utterance(
        speaker,
        (turn.user_text if is_user else turn.system_text) or "",
        turn.context,
        turn.domains,
        turn.offers,
        ask_for=visible_acts.ask_for,
        info=visible_acts.info,
        not_available=visible_acts.not_available,
        system=turn.system_text if is_user else None,
        now=turn.now,
        retry_errors=turn.retry_errors,
        status=turn.status,
        confirming=turn.confirming,
        missing=turn.missing,
        inert_message=turn.inert_message,
    )


def _skip_parser(turn: PendingTurn, speaker: Speaker) -> PendingTurn | None:
    """Return the step's result if it needs no parser, and otherwise None."""
    if speaker in turn.supplied_speakers:
        return turn
    if (getattr(turn, f"{speaker}_text") or "").strip():
        return None
    return turn.replace(**{f"{speaker}_acts": _ACT_CLASSES[speaker]()})


def _store_acts(turn: PendingTurn, speaker: Speaker, parser: Parser, output: ParserOutput) -> PendingTurn:
    acts, expected_class = to_parse_result(output).acts, _ACT_CLASSES[speaker]
    if not isinstance(acts, expected_class):
        raise InputError(
            f"parser {parser.name!r} must return {expected_class.__name__} for a {speaker} utterance, "
            f"got {type(acts).__name__}"
        )
    return turn.replace(parsers=turn.parsers | {speaker: parser.name}, **{f"{speaker}_acts": acts})
