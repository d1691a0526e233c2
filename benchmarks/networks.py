"""Compare variants of the embedded parser's network on equal training time.

    python -m benchmarks.networks data/annotated --seconds 420

Each variant starts from its pretrained encoder, trains on the annotated dialogues, and is scored on the user messages
of the held-out schemas. A message is right if every pointer, gate, offer, choice and modifier is.
"""

import argparse
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import torch

from parsingdst.training.annotated.corpus import load_corpus
from parsingdst.training.batches import IGNORE_INDEX, create_batches
from parsingdst.training.examples import Example
from parsingdst.training.loss import compute_log_probabilities, compute_logits, compute_loss
from parsingdst.training.mixture import build_annotated_pools
from parsingdst.training.network import Network
from parsingdst.training.pretrained import ENCODER, download_weights, initialize_network
from parsingdst.training.sampling import create_sampler
from parsingdst.training.trainer import TrainingConfig, train_network

# The encoder and the `schema_stride` of each variant.
VARIANTS = {
    "6 layers, a slot as one vector": (ENCODER, 0),
    "6 layers, cached schema text": (ENCODER, 2),
    "12 layers, cached schema text": ("sentence-transformers/all-MiniLM-L12-v2", 2),
}
SCORED_HEADS = ("pair", "gate", "offer", "choice", "modifier")


@dataclass(frozen=True)
class TimedConfig(TrainingConfig):
    """A run whose learning rate decays over `seconds` of processor time, and not over its steps."""

    seconds: float = 0
    start_time: float = 0

    def get_remaining_fraction(self) -> float:
        return max(1 - (time.process_time() - self.start_time) / self.seconds, 0)

    def get_learning_rate(self, step: int) -> float:
        return self.learning_rate * min((step + 1) / 20, 1, self.get_remaining_fraction() / self.decay_fraction)


@torch.no_grad()
def score_network(network: Network, examples: list[Example]) -> tuple[float, float]:
    """Return the mean loss, and the share of `examples` that are right."""
    loss, right_count = 0.0, 0
    for batch in create_batches(examples, 24, Random(0)):
        logits = compute_logits(network.cpu().eval(), batch)
        predictions = compute_log_probabilities(logits, batch)
        targets = {head: batch[f"target {head}"] for head in SCORED_HEADS}
        is_right = [(predictions[head].argmax(-1) == ids) | (ids == IGNORE_INDEX) for head, ids in targets.items()]
        right_count += int(torch.cat(is_right, 1).all(1).sum())
        loss += float(compute_loss(logits, batch)) * len(logits.classes)
    return loss / len(examples), right_count / len(examples)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=float, default=420, help="of processor time for each variant")
    parser.add_argument("--sample", type=int, default=1000, help="the number of held-out messages to score")
    arguments = parser.parse_args(argv)
    corpus = load_corpus(arguments.data)
    draw_example = create_sampler(build_annotated_pools(corpus.train, Random(0)))
    messages = [example for example in corpus.held_out if example.utterance.speaker == "user"]
    messages = Random(0).sample(messages, arguments.sample)
    print("| Variant | Steps | Held-out loss | Messages right |\n|---|---|---|---|")
    for name, (encoder, schema_stride) in VARIANTS.items():
        torch.manual_seed(0)
        network = initialize_network(download_weights(encoder), schema_stride)
        config = TimedConfig(sys.maxsize, 2e-4, seconds=arguments.seconds, start_time=time.process_time())
        with TemporaryDirectory() as directory:
            rounds = train_network(network, draw_example, config, Path(directory, "checkpoint"))
            step_count = next(step for step, _ in rounds if not config.get_remaining_fraction())
        loss, accuracy = score_network(network, messages)
        print(f"| {name} | {step_count} | {loss:.2f} | {accuracy:.1%} |", flush=True)


if __name__ == "__main__":
    main()
