"""Fine-tune the shipped parser on examples of one schema."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import torch

from parsingdst.dialogue.schema import Schema
from parsingdst.file_io.json_lines import compute_hash
from parsingdst.parsers.embedded.calibration import load_calibration, save_calibration
from parsingdst.parsers.embedded.domain_selection import DomainSelector
from parsingdst.parsers.embedded.word_embeddings import SHIPPED_MODEL_DIRECTORY
from parsingdst.training.annotated.corpus import read_annotated_file
from parsingdst.training.augmentation import Augmenter
from parsingdst.training.calibration_fitting import fit_calibration, score_examples, select_write_threshold
from parsingdst.training.examples import Example
from parsingdst.training.export import load_network, save_model
from parsingdst.training.network import Network
from parsingdst.training.sampling import Pool, create_sampler, split_by_speaker
from parsingdst.training.synthetic.booleans import BooleanExampleGenerator
from parsingdst.training.synthetic.edits import EditDialogueGenerator
from parsingdst.training.trainer import TrainingConfig, train_network

CHECKPOINT_FILE_NAME = "checkpoint"

_REHEARSAL_PATH = Path(__file__).with_name("rehearsal.txt")
_BATCH_SIZE = 24
# The rate grows with the data: on 100 user messages the highest one lowers precision, and on 600 the lowest underfits.
_MIN_LEARNING_RATE, _MAX_LEARNING_RATE, _LEARNING_RATE_PER_TURN = 6e-5, 3e-4, 5e-7
_EPOCH_COUNT = 8
_SHIPPED_WEIGHT_SHARE = 0.25
_MIN_STEP_COUNT, _MAX_STEP_COUNT = 100, 3000
# Sampling weights. All but the first keep the parser from forgetting the acts that the user's examples lack.
_SCHEMA_WEIGHT, _EDIT_WEIGHT, _REHEARSAL_WEIGHT, _BOOLEAN_WEIGHT = 0.76, 0.08, 0.1, 0.06


class FineTuningRun:
    """One run of `parsingdst train`.

    Args:
        schema: The schema that the model is for.
        examples: Examples of both speakers on `schema`.
        step_count: The number of optimizer steps. Default: about eight passes over the user messages.
        seed: Seeds the sampling and the augmentation.
    """

    def __init__(
        self, schema: Schema, examples: Sequence[Example], step_count: int | None = None, seed: int = 0
    ) -> None:
        selector = DomainSelector(schema)
        self.examples = [_select_domains(example, selector) for example in examples]
        self.turn_count = sum(example.utterance.speaker == "user" for example in examples)
        default_step_count = round(_EPOCH_COUNT * self.turn_count / (_BATCH_SIZE * _SCHEMA_WEIGHT))
        step_count = step_count or min(max(default_step_count, _MIN_STEP_COUNT), _MAX_STEP_COUNT)
        data_hash = compute_hash(
            [schema.model_dump_json(), *((example.utterance, example.labels) for example in examples)]
        )
        learning_rate = min(max(_LEARNING_RATE_PER_TURN * self.turn_count, _MIN_LEARNING_RATE), _MAX_LEARNING_RATE)
        self.config = TrainingConfig(step_count, learning_rate, seed, _BATCH_SIZE, data_hash=data_hash)

    def train_model(self, output_directory: Path) -> Iterator[int]:
        """Train, yielding the number of completed steps, and save the model. An unfinished run is resumed."""
        network = load_network(SHIPPED_MODEL_DIRECTORY)
        checkpoint_path = output_directory / CHECKPOINT_FILE_NAME
        for step, _ in train_network(network, create_sampler(self._build_pools()), self.config, checkpoint_path):
            yield step
        _interpolate_weights(network, load_network(SHIPPED_MODEL_DIRECTORY))
        save_model(network, output_directory)
        checkpoint_path.unlink()

    def _build_pools(self) -> list[Pool]:
        random, step_count = Random(self.config.seed), self.config.step_count
        dialogues = read_annotated_file(_REHEARSAL_PATH).dialogues.values()
        rehearsal = [example for _, dialogue in dialogues for example in dialogue.examples]
        edit_generator, boolean_generator = EditDialogueGenerator(self.examples), BooleanExampleGenerator(rehearsal)
        edits = [example for _ in range(step_count // 4) for example in edit_generator.generate_examples(random)]
        booleans = [boolean_generator.generate_example(random) for _ in range(2 * step_count)]
        augment_text = Augmenter([*self.examples, *rehearsal], vary_schema=False).augment_example
        augment_example = Augmenter(rehearsal).augment_example
        return [
            *split_by_speaker(Pool(self.examples, _SCHEMA_WEIGHT, augment_text)),
            Pool(edits, _EDIT_WEIGHT, augment_text),
            *split_by_speaker(Pool(rehearsal, _REHEARSAL_WEIGHT, augment_example)),
            Pool(booleans, _BOOLEAN_WEIGHT, augment_example),
        ]


def recalibrate_model(model_directory: Path, schema: Schema, held_out_examples: Sequence[Example]) -> None:
    """Refit the calibration in `model_directory`, and its write threshold, on `held_out_examples` of `schema`."""
    outputs = score_examples(model_directory, held_out_examples)
    prior = load_calibration(model_directory).select_schema(schema.name)
    threshold = select_write_threshold(outputs, fit_calibration(outputs, prior))
    # The confidence of a whole parse depends on the threshold, so it is fitted again.
    save_calibration(fit_calibration(outputs, prior.model_copy(update={"write_threshold": threshold})), model_directory)


@torch.no_grad()
def _interpolate_weights(network: Network, shipped_network: Network) -> None:
    """Move `network` part of the way back, which restores some of what it forgot about wording that it did not see."""
    for parameter, shipped_parameter in zip(network.parameters(), shipped_network.parameters(), strict=True):
        parameter.lerp_(shipped_parameter, _SHIPPED_WEIGHT_SHARE)


def _select_domains(example: Example, selector: DomainSelector) -> Example:
    """Keep the domains that the parser would be shown, and the labelled ones."""
    names = {
        *selector.select_domains(example.utterance, example.utterance.text),
        *(label.domain for label in example.labels),
    }
    return replace(example, domains={name: domain for name, domain in example.domains.items() if name in names})
