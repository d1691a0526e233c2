"""A pipeline is the list of steps that follow `serialize_context`."""

from collections.abc import Callable, Iterable
from functools import partial

from parsingdst.dialogue.acts import SystemActs, UserActs
from parsingdst.dialogue.rules import offers
from parsingdst.dialogue.rules import paper as paper_rules
from parsingdst.dialogue.rules import user as user_rules
from parsingdst.dialogue.rules.user import USER_ACTS, ActDefinition, merge_user_acts
from parsingdst.dialogue.schema import Schema
from parsingdst.dialogue.turn import PendingTurn
from parsingdst.errors import InputError, format_unknown_name
from parsingdst.file_io.python_objects import is_object_reference, load_object
from parsingdst.nodes import serialize_context, validate
from parsingdst.nodes.module import Module
from parsingdst.nodes.parse import build_utterance, create_cascade_steps, create_parse_step
from parsingdst.nodes.single_call import create_single_call_step
from parsingdst.nodes.step import Step
from parsingdst.nodes.update import filter_system, update_from_system, update_from_user
from parsingdst.parsers.cascade import CascadeParser
from parsingdst.parsers.chat.paper import PaperParser
from parsingdst.parsers.choice import ModelChoice

Pipeline = Callable[[Schema, ModelChoice], list[Step]]


def build_default_pipeline(schema: Schema, model: ModelChoice, rules: Iterable[ActDefinition] = ()) -> list[Step]:
    """Return the steps of `default`, with `rules` merged into the built-in user acts."""
    definitions = merge_user_acts(rules)
    parser = model.create_parser(schema, definitions)
    if isinstance(parser, CascadeParser):
        system_steps = create_cascade_steps("system", parser, partial(validate.has_invalid_system_value, schema=schema))
        has_invalid_value = partial(validate.has_invalid_user_value, schema=schema, definitions=definitions)
        user_steps = create_cascade_steps("user", parser, has_invalid_value)
        if model.cascade and len(definitions) > len(USER_ACTS):  # the embedded parser would miss a new act
            user_steps = [create_parse_step("user", parser.second)]
    else:
        system_steps, user_steps = [create_parse_step("system", parser)], [create_parse_step("user", parser)]
    return [
        *system_steps,
        Step("check_system", partial(validate.check_system, schema=schema), "system"),
        update_from_system(offers.update_from_system, schema),
        filter_system(offers.filter_system, schema),
        *user_steps,
        Step("check_user", partial(validate.check_user, schema=schema, definitions=definitions), "user"),
        update_from_user(partial(user_rules.update_from_user, definitions=definitions), schema),
    ]


def build_paper_pipeline(schema: Schema, model: ModelChoice) -> list[Step]:
    """Return the steps of the paper's method."""
    parser = PaperParser(schema, model.create_client())
    return [
        create_parse_step("system", parser),  # equation 2
        update_from_system(paper_rules.update_from_system, schema),  # 3
        filter_system(paper_rules.filter_system, schema),  # 4
        create_parse_step("user", parser),  # 5 and 6
        update_from_user(paper_rules.update_from_user, schema),  # 7
    ]


def build_paper_no_filter_pipeline(schema: Schema, model: ModelChoice) -> list[Step]:
    """Return the paper's ablation in which the user parser sees all of the system's acts."""
    pass_through = filter_system(lambda turn, acts, schema: acts, schema)
    return [pass_through if step.name == pass_through.name else step for step in build_paper_pipeline(schema, model)]


def build_paper_no_framework_pipeline(schema: Schema, model: ModelChoice) -> list[Step]:
    """Return the paper's ablation with one call for both utterances."""
    parser = PaperParser(schema, model.create_client())

    def decode_response(turn: PendingTurn, response: str) -> PendingTurn:
        system_acts, user_acts = parser.decode_both(response)
        return turn.replace(system_acts=turn.system_acts or system_acts, user_acts=user_acts)

    def update_from_both(turn: PendingTurn) -> PendingTurn:
        turn = paper_rules.update_from_system(turn, turn.system_acts or SystemActs(), schema)
        return paper_rules.update_from_user(turn, turn.user_acts or UserActs(), schema)

    return [
        create_single_call_step(
            "parse_both",
            parser.client,
            lambda turn: parser.build_combined_prompt(build_utterance("user", turn)),
            decode_response,
        ),
        Step("update_from_both", update_from_both, "user"),
    ]


PIPELINES: dict[str, Pipeline] = {
    "default": build_default_pipeline,
    "paper": build_paper_pipeline,
    "paper-no-filter": build_paper_no_filter_pipeline,
    "paper-no-framework": build_paper_no_framework_pipeline,
}


def resolve_pipeline(pipeline: str | Pipeline) -> Pipeline:
    """Return the function that `pipeline` selects: a name in `PIPELINES`, a `file.py:name` reference, or itself."""
    if is_object_reference(pipeline):
        pipeline = load_object(pipeline)
    elif isinstance(pipeline, str):
        if pipeline not in PIPELINES:
            raise InputError(format_unknown_name("pipeline", pipeline, PIPELINES))
        return PIPELINES[pipeline]
    if not callable(pipeline):
        raise InputError(f"pipeline must be a name or a function that returns steps, got {type(pipeline).__name__}")
    return pipeline


def insert_modules(steps: list[Step], modules: Iterable[Module], schema: Schema) -> list[Step]:
    """Return `steps` with each module directly after the step that it names, in the order of `modules`."""
    if not isinstance(steps, list | tuple) or not all(isinstance(step, Step) for step in steps):
        raise InputError(f"a pipeline must return a list of Step objects, got {steps!r}")
    steps = list(steps)
    last_after: dict[str, str] = {}
    for module in modules:
        if not isinstance(module, Module):
            raise InputError(f"modules must hold Module(function, after=step) objects, got {type(module).__name__}")
        names = [serialize_context.NAME, *(step.name for step in steps)]
        if module.after not in names:
            raise InputError(f"a module follows an {format_unknown_name('step', module.after, names)}")
        index = names.index(last_after.get(module.after, module.after))
        while index < len(steps) and steps[index].condition:  # a conditional step completes the step before it
            index += 1
        step = module.create_step(schema, steps[index - 1].speaker if index else None)
        if step.name in names:
            raise InputError(f"two steps are named {step.name!r}; give the module a unique name with name=")
        steps.insert(index, step)
        last_after[module.after] = step.name
    return steps
