"""The recipe of the shipped model: `python -m parsingdst.training.recipe DATA OUT`. See docs/training.md."""

import gc
import os
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Annotated

import torch
import typer

from parsingdst.parsers.embedded.calibration import Calibration, save_calibration
from parsingdst.training.annotated.corpus import load_corpus
from parsingdst.training.calibration_fitting import fit_calibration, format_confidence_table, score_examples
from parsingdst.training.examples import Example
from parsingdst.training.export import load_network, save_model
from parsingdst.training.mixture import build_annotated_pools, load_multiwoz_pools, load_public_pools
from parsingdst.training.pretrained import ENCODER, download_weights, initialize_network, write_vocabulary
from parsingdst.training.sampling import Pool, create_sampler
from parsingdst.training.sources.multiwoz import iter_development_examples
from parsingdst.training.trainer import TrainingConfig, train_network

GENERAL_STAGE = TrainingConfig(16_000, 1.8e-4)
ANNOTATED_STAGE = TrainingConfig(8600, 1.7e-4, seed=1, decay_fraction=0.5)
THRESHOLDS = Calibration(write_threshold=0.85, doubt_threshold=0.3, system_threshold=0.7)
MULTIWOZ_THRESHOLDS = Calibration(write_threshold=0.5, doubt_threshold=0.4)


def run_recipe(
    data_directory: Annotated[Path, typer.Argument(help="Holds sgd/, multiwoz/ and corpora/.")],
    output_directory: Annotated[Path, typer.Argument(help="Receives every file of the package's model/ directory.")],
    corpus_directory: Annotated[Path, typer.Option(help="Holds the annotated dialogues.")] = Path("data/annotated"),
    initial_model: Annotated[Path | None, typer.Option(help="A trained model that replaces the first stage.")] = None,
    encoder: Annotated[str, typer.Option(help="A 384-wide uncased BERT model on Hugging Face.")] = ENCODER,
    scale: Annotated[float, typer.Option(min=0, help="Multiplies the step count of each stage.")] = 1,
) -> None:
    """Train, export and calibrate a model. The same command resumes an interrupted run."""
    torch.manual_seed(0)
    random = Random(0)
    corpus = load_corpus(corpus_directory)
    annotated_pools = build_annotated_pools(corpus.train, random)
    checkpoint_directory = output_directory / "checkpoints"

    def run_stage(name: str, config: TrainingConfig, pools: list[Pool]) -> None:
        gc.freeze()  # otherwise each full collection traverses all the examples
        config = replace(config, step_count=max(round(config.step_count * scale), 1))
        worker_count = (os.process_cpu_count() or 1) - 1 if torch.cuda.is_available() else 0
        for step, loss in train_network(
            network, create_sampler(pools), config, checkpoint_directory / name, worker_count
        ):
            print(f"{name}: step {step} of {config.step_count}, loss {loss:.3f}", flush=True)
        gc.unfreeze()

    if initial_model:
        network = load_network(initial_model)
    else:
        network = initialize_network(download_weights(encoder))
        run_stage("general", GENERAL_STAGE, [*annotated_pools, *load_public_pools(data_directory, random)])
    run_stage("annotated", ANNOTATED_STAGE, [*annotated_pools, *load_multiwoz_pools(data_directory, 0.37, random)])
    save_model(network, output_directory, THRESHOLDS)
    write_vocabulary(output_directory)

    calibrate_model(output_directory, corpus.held_out, data_directory / "multiwoz")
    shutil.rmtree(checkpoint_directory)


def calibrate_model(model_directory: Path, held_out: list[Example], multiwoz_directory: Path) -> None:
    """Fit one calibration for unseen schemas and one for MultiWOZ, and print how each performs."""

    def fit_and_report(name: str, examples: Iterable[Example], thresholds: Calibration, fit_acts: bool) -> Calibration:
        outputs = score_examples(model_directory, examples)
        calibration = fit_calibration(outputs, thresholds, fit_acts=fit_acts)
        print(f"{name}\n{format_confidence_table(outputs, calibration)}")
        return calibration

    unseen = fit_and_report("Held-out schemas", held_out, THRESHOLDS, fit_acts=True)
    # MultiWOZ's acts are derived from its states, and a verifier fitted on them lowers the JGA on other dev dialogues.
    development_examples = iter_development_examples(multiwoz_directory)
    multiwoz = fit_and_report("MultiWOZ", development_examples, MULTIWOZ_THRESHOLDS, fit_acts=False)
    save_calibration(unseen.model_copy(update={"trained_schemas": {"multiwoz": multiwoz}}), model_directory)


if __name__ == "__main__":
    typer.run(run_recipe)
