"""The data mixtures of the recipe."""

from dataclasses import replace
from pathlib import Path
from random import Random

from parsingdst.training.augmentation import Augmenter
from parsingdst.training.examples import Example
from parsingdst.training.sampling import Pool, split_by_speaker
from parsingdst.training.sources.corpora import Corpus
from parsingdst.training.sources.multiwoz import iter_multiwoz_examples
from parsingdst.training.sources.sgd import iter_sgd_examples
from parsingdst.training.synthetic.booleans import BooleanExampleGenerator
from parsingdst.training.synthetic.edits import EditDialogueGenerator

# The relative weight of each slot-filling corpus.
CORPUS_WEIGHTS = {
    **{"snips": 3, "hwu64": 1.5, "slurp": 1, "nlupp": 2, "restaurants8k": 2.5, "multidogo": 2.5, "topv2": 2},
    **{"xsid": 0.1, "braun2017": 0.2, "star": 4, "taskmaster4": 1.5, "taskmaster3": 0.4, "smcalflow": 0.7},
    **{"hr_multiwoz": 1.5, "seal_tools": 1.5, "bfcl": 1.2, "woz2": 0.8},
}
_BOOLEAN_EXAMPLE_COUNT = 20_000
_EDIT_DIALOGUE_COUNT = 2000
_STRUCTURED_ACTS = ("reset", "reopen", "undo", "deny")


def load_public_pools(data_directory: Path, random: Random) -> list[Pool]:
    """Return SGD, the slot-filling corpora and MultiWOZ, with a total weight of 1."""
    sgd = [replace(example, is_auxiliary=True) for example in iter_sgd_examples(data_directory / "sgd", random)]
    pools = split_by_speaker(Pool(sgd, 0.25))
    for name, weight in CORPUS_WEIGHTS.items():
        examples = Corpus(data_directory / "corpora", name).iter_examples(random)
        share = 0.25 * weight / sum(CORPUS_WEIGHTS.values())
        pools.append(Pool([replace(example, is_auxiliary=True) for example in examples], share))
    return [*pools, *load_multiwoz_pools(data_directory, 0.5, random)]


def load_multiwoz_pools(data_directory: Path, weight: float, random: Random) -> list[Pool]:
    """MultiWOZ keeps one state for the whole dialogue, so its examples train that no task is finished or reset."""
    examples = [
        replace(example, tasks_known=True) for example in iter_multiwoz_examples(data_directory / "multiwoz", random)
    ]
    # Under 4% of the user messages refer to another domain's slot, and most taxi bookings depend on them.
    references = [example for example in examples if any(label.act == "refer" for label in example.labels)]
    return [*split_by_speaker(Pool(examples, 0.9 * weight), system_fraction=0.15), Pool(references, 0.1 * weight)]


def build_annotated_pools(annotated: list[Example], random: Random) -> list[Pool]:
    """Return the `annotated` examples and templated ones on their schemas, with a total weight of 1."""
    boolean_generator = BooleanExampleGenerator(annotated)
    edit_generator = EditDialogueGenerator(annotated)
    templated = [
        *(boolean_generator.generate_example(random) for _ in range(_BOOLEAN_EXAMPLE_COUNT)),
        *(example for _ in range(_EDIT_DIALOGUE_COUNT) for example in edit_generator.generate_examples(random)),
    ]
    augment_example = Augmenter(annotated).augment_example
    return [
        *split_by_speaker(Pool(annotated, 0.86, augment_example), system_fraction=0.2),
        Pool(list(filter(_has_structured_act, annotated)), 0.08, augment_example),
        *split_by_speaker(Pool(templated, 0.06, augment_example), system_fraction=0.05),
    ]


def _has_structured_act(example: Example) -> bool:
    return any(
        label.act in _STRUCTURED_ACTS or label.bound or label.direction or "[" in label.slot for label in example.labels
    )
