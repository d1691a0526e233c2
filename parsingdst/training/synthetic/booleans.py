"""Synthetic examples that teach the polarity of a yes or no relative to the wording of a boolean slot."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

from parsingdst.dialogue.schema import Slot
from parsingdst.file_io.text import read_text
from parsingdst.training.augmentation import replace_slots
from parsingdst.training.examples import Act, Example, Label

_TABLE_PATH = Path(__file__).with_suffix(".txt")
# Real questions mostly follow the slot's wording. At an even rate, the network stops using the answer's own polarity.
_OPPOSITE_QUESTION_RATE = 0.2
_ACKNOWLEDGEMENTS = (
    *("", "", "", "", "Thanks. ", "Got it. ", "Great! ", "No problem. ", "Noted, thank you. ", "One more thing. "),
    *("Okay, I've made a note of that. ", "Perfect, we're nearly done. ", "Sorry to hear that. ", "Sure. "),
)
_GENERIC_ANSWERS = {
    True: ("yes", "Yes", "Yes.", "yeah", "Yep", "yup", "y", "yes indeed", "Yeah, why?", "uh huh", "ya", "Um, yes"),
    False: ("no", "No", "No.", "nope", "Nope", "nah", "n", "No, sorry", "not really", "Afraid not", "no no", "Um, no"),
}
# Short answers that fit a question's opening words: (affirmative, negative).
_SHORT_ANSWERS = {
    "Would you like|Do you want|Shall|Should|Do you need": (
        ("yes please", "Please", "sure", "go on then", "definitely", "that'd be great", "ok", "why not"),
        ("no thanks", "No need", "no thank you", "I'd rather not", "not this time", "nah I'm good", "don't bother"),
    ),
    "Do you": (("I do", "yes I do", "We do", "sure do"), ("I don't", "no i dont", "We don't", "I do not")),
    "Are you": (("I am", "yes I am", "We are", "that's right"), ("I'm not", "no im not", "We're not", "not at all")),
    "Have you": (("I have", "yes i have", "We have"), ("I haven't", "not yet", "never", "no i havent")),
    "Is it|Is this|Is that": (("It is", "yes it is", "correct"), ("It isn't", "no it's not", "it is not")),
    "Can we|May we": (("of course", "sure", "that's fine", "go ahead"), ("please don't", "I'd rather you didn't")),
    "Can you": (("I can", "yes I can", "no problem"), ("I can't", "no i cant", "sadly not")),
    "Will you": (("I will", "yes we will", "that's the plan"), ("I won't", "no we won't")),
    "Did you": (("I did", "yes i did"), ("I didn't", "no i didnt")),
    "Does it|Does he|Does the": (("It does", "yes it does"), ("It doesn't", "no it doesnt")),
}
_NON_ANSWERS = (
    *("not sure", "I don't know", "no idea", "Why do you ask?", "let me check", "what do you mean", "Does it matter?"),
    *("I'll have to ask", "can I tell you later", "hmm, maybe", "does that change the price?", "I can't remember"),
)


class Pole(NamedTuple):
    """One side of a yes-or-no fact: the slots that are true for it, and the wordings that affirm it."""

    slots: list[str]
    questions: list[str]
    statements: list[str]


class _Fact(NamedTuple):
    """A fact in one example, with the pole that its slot names and the pole that holds."""

    slot_name: str
    slot: Slot
    poles: Sequence[Pole]
    """The pole that the slot names, then its opposite."""
    true_pole: Pole
    act: Act


class BooleanExampleGenerator:
    """Adds boolean slots from `booleans.txt` to the schemas of real examples, with questions and answers about them.

    Args:
        examples: Examples that provide the rest of the schema and the dialogue state.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        rows = [line.split(" | ") for line in read_text(_TABLE_PATH).splitlines() if not line.startswith("#")]
        self._facts = [[Pole(*(cell.split("; ") for cell in row[side::2])) for side in (0, 1)] for row in rows]
        self._base_examples = [
            example
            for example in examples
            if example.utterance.speaker == "user" and not (example.utterance.offers or example.utterance.confirming)
        ]

    def generate_example(self, random: Random) -> Example:
        """Return one example, of the assistant's question or of the user's message."""
        base = random.choice(self._base_examples)
        domain_name = (base.topics or base.utterance.domains or list(base.domains))[0]
        first, second, _ = facts = [_draw_fact(poles, random) for poles in random.sample(self._facts, 3)]
        base = _replace_boolean_slots(base, domain_name, facts[: random.randint(2, 3)])

        def create_label(fact: _Fact, act: Act | None = None) -> Label:
            return Label(domain_name, fact.slot_name, act or fact.act)

        form = random.choices(["statement", "question", "two questions"], [3, 6, 1])[0]
        if form == "statement":
            stated = [first, second][: random.choice([1, 1, 2])]
            statements = ", ".join(random.choice(fact.true_pole.statements) for fact in stated)
            text, labels = statements, list(map(create_label, stated))
            if base.labels and random.random() < 0.6:
                text = f"{base.utterance.text}{'.' * base.utterance.text[-1].isalnum()} {statements}"
                labels = [*base.labels, *labels]
            elif base.utterance.system:
                text = random.choice(["oh and ", "btw ", "Also, ", "Actually ", "Before that, "]) + statements
            return replace(base, utterance=replace(base.utterance, text=text), labels=labels, topics=None)

        asked = [first, second] if form == "two questions" else [first]
        questions, is_affirmed = zip(*(_draw_question(fact, random) for fact in asked), strict=True)
        system_text = random.choice(_ACKNOWLEDGEMENTS) + " ".join(questions)
        utterance = replace(base.utterance, ask_for={}, not_available={}, info={}, system=None, domains=[domain_name])
        if random.random() < 0.15:
            utterance = replace(utterance, speaker="system", text=system_text)
            return Example(base.domains, utterance, [create_label(fact, "ask") for fact in asked], tasks_known=True)
        if form == "two questions":
            text, answered = _answer_two_questions(asked, is_affirmed, random)
        else:
            text, answered = _answer_question(first, second, questions[0], is_affirmed[0], random)
        ask_for = {domain_name: [fact.slot_name for fact in asked]}
        utterance = replace(utterance, text=text, system=system_text, ask_for=ask_for)
        return Example(base.domains, utterance, list(map(create_label, answered)), asks_known=False, tasks_known=True)


def _draw_fact(poles: Sequence[Pole], random: Random) -> _Fact:
    poles = random.sample(poles, 2)
    slot_pole, true_pole = poles[0], random.choice(poles)
    name, _, description = random.choice(slot_pole.slots).partition(": ")
    if not description and random.random() < 0.3:  # a synonym, or the question itself, as schemas often have
        synonym = random.choice(slot_pole.slots).rpartition(": ")[2].replace("_", " ")
        description = random.choice([synonym, f"true if {synonym}", random.choice(slot_pole.questions)])
    slot = Slot(type="boolean", description=description)
    return _Fact(name, slot, poles, true_pole, "yes" if slot_pole is true_pole else "no")


def _replace_boolean_slots(example: Example, domain_name: str, facts: list[_Fact]) -> Example:
    """Add the slots of `facts`, and remove the unused boolean slots, which could name the same fact."""
    domain, utterance = example.domains[domain_name], example.utterance
    context = f"{utterance.state}{utterance.ask_for}{utterance.missing}{example.labels}"
    slots = {name: slot for name, slot in domain.slots.items() if slot.type != "boolean" or name in context}
    slots |= {fact.slot_name: fact.slot for fact in facts}
    state = {
        name: value for name, value in utterance.state.get(domain_name, {}).items() if slots[name] is domain.slots[name]
    }
    labels = [label for label in example.labels if label.slot not in {fact.slot_name for fact in facts}]
    return replace(
        replace_slots(example, domain_name, slots),
        utterance=replace(utterance, state=utterance.state | {domain_name: state} if utterance.state else {}),
        labels=labels,
    )


def _draw_question(fact: _Fact, random: Random) -> tuple[str, bool]:
    """Return a question about either pole of `fact`, and whether its answer is yes."""
    pole = fact.poles[random.random() < _OPPOSITE_QUESTION_RATE]
    return random.choice(pole.questions), pole is fact.true_pole


def _answer_question(
    fact: _Fact, other_fact: _Fact, question: str, is_affirmed: bool, random: Random
) -> tuple[str, list[_Fact]]:
    """Return an answer to `question`, and the facts that it states."""
    short_answers = (answers[not is_affirmed] for start, answers in _SHORT_ANSWERS.items() if re.match(start, question))
    generic_answer = random.choice(_GENERIC_ANSWERS[is_affirmed])
    statement, other_statement = (random.choice(item.true_pole.statements) for item in (fact, other_fact))
    prefix = generic_answer.rstrip(".?") + random.choice([", ", " ", ". "])
    candidates = [
        (generic_answer, [fact]),
        (random.choice(next(short_answers, [generic_answer])), [fact]),
        (statement, [fact]),
        (prefix + statement, [fact]),
        (f"{prefix}and {other_statement}", [fact, other_fact]),
        (f"oh I forgot to say, {other_statement}", [other_fact]),
        (random.choice(_NON_ANSWERS), []),
    ]
    return random.choices(candidates, [40, 20, 12, 14, 6, 2, 6])[0]


def _answer_two_questions(facts: list[_Fact], is_affirmed: Sequence[bool], random: Random) -> tuple[str, list[_Fact]]:
    first, second = ("yes" if answer else "no" for answer in is_affirmed)
    statements = [random.choice(fact.true_pole.statements) for fact in facts]
    candidates = [
        (f"{first} to both" if first == second else f"{first} to the first, {second} to the second", facts),
        (f"{first} and {second}", facts),
        (f"{first}, and {statements[1]}", facts),
        (", ".join(random.sample(statements, 2)), facts),
        (statements[1], facts[1:]),
    ]
    return random.choice(candidates)
