"""The training loop: seeded, checkpointed and resumable. It uses a CUDA device if there is one."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from parsingdst.errors import InputError
from parsingdst.training.batches import Batch, create_batches
from parsingdst.training.examples import Example
from parsingdst.training.loss import compute_logits, compute_loss
from parsingdst.training.network import Network

CHECKPOINT_FORMAT = 2
ROUND_STEPS = 8  # their examples are drawn together and sorted by length

_CHECKPOINT_INTERVAL_SECONDS = 30
_NEW_PARAMETER_RATE_FACTOR = 3
_PRETRAINED_MODULES = ("layers", "input_norm", "positions", "slot_vectors")


@dataclass(frozen=True)
class TrainingConfig:
    """The settings of a run.

    Args:
        step_count: The number of optimizer steps.
        learning_rate: The peak rate. It follows a warm-up, and decays linearly over the last `decay_fraction` of steps.
        data_hash: Identifies the examples, so that a checkpoint is not resumed with other data.
    """

    step_count: int
    learning_rate: float
    seed: int = 0
    batch_size: int = 24
    decay_fraction: float = 0.7
    data_hash: str = ""

    def get_learning_rate(self, step: int) -> float:
        warmup = (step + 1) / min(150, self.step_count / 10 + 1)
        return self.learning_rate * min(warmup, 1, (self.step_count - step) / (self.decay_fraction * self.step_count))


def train_network(
    network: Network,
    draw_example: Callable[[Random], Example],
    config: TrainingConfig,
    checkpoint_path: Path,
    worker_count: int = 0,
) -> Iterator[tuple[int, float]]:
    """Train `network` in place. After each round, yield the number of completed steps and the round's mean loss.

    Args:
        checkpoint_path: Written after the first round and then every 30 seconds. An existing file is resumed.
        worker_count: The number of forked processes that prepare batches. It does not change the result.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    has_bfloat16 = device.type == "cuda" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    torch.set_flush_denormal(True)  # masked attention weights are denormal, and slow on a CPU
    # A CPU run is too short to overfit, and dropout would take a fifth of its time.
    optimizer = _create_optimizer(network.to(device).train(device.type == "cuda"))
    step = _load_checkpoint(network, optimizer, config, checkpoint_path) if checkpoint_path.exists() else 0

    def prepare_round(first_step: Any) -> list[Batch]:
        random = Random(f"{config.seed} {first_step}")  # a resumed run draws the same examples
        example_count = config.batch_size * min(ROUND_STEPS, config.step_count - first_step)
        return list(create_batches([draw_example(random) for _ in range(example_count)], config.batch_size, random))

    first_steps: Any = range(step, config.step_count, ROUND_STEPS)
    loader = DataLoader(
        first_steps,
        batch_size=None,
        collate_fn=prepare_round,
        num_workers=worker_count,
        multiprocessing_context="fork" if worker_count else None,
        pin_memory=device.type == "cuda",
    )
    next_checkpoint_time = 0.0
    for batches in loader:
        torch.manual_seed(config.seed + step)  # for dropout
        losses = []
        for batch in batches:
            batch = {name: tensor.to(device, non_blocking=True) for name, tensor in batch.items()}
            with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16):
                logits = compute_logits(network, batch)
            loss = compute_loss(logits, batch)
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
            for group in optimizer.param_groups:
                group["lr"] = config.get_learning_rate(step) * group["rate_factor"]
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.detach())
            step += 1
        if time.monotonic() >= next_checkpoint_time or step == config.step_count:
            _save_checkpoint(network, optimizer, config, step, checkpoint_path)
            next_checkpoint_time = time.monotonic() + _CHECKPOINT_INTERVAL_SECONDS
        yield step, torch.stack(losses).mean().item()
    network.cpu().eval()


def _create_optimizer(network: Network) -> torch.optim.Optimizer:
    pretrained: list[Tensor] = []
    new: list[Tensor] = []
    for name, parameter in network.named_parameters():
        (pretrained if name.startswith(_PRETRAINED_MODULES) else new).append(parameter)
    groups = [{"params": pretrained, "rate_factor": 1}, {"params": new, "rate_factor": _NEW_PARAMETER_RATE_FACTOR}]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)


def _save_checkpoint(
    network: Network, optimizer: torch.optim.Optimizer, config: TrainingConfig, step: int, path: Path
) -> None:
    checkpoint = {"format": CHECKPOINT_FORMAT, "config": asdict(config), "step": step}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_suffix(".part")
    torch.save(checkpoint | {"network": network.state_dict(), "optimizer": optimizer.state_dict()}, partial_path)
    partial_path.replace(path)


def _load_checkpoint(network: Network, optimizer: torch.optim.Optimizer, config: TrainingConfig, path: Path) -> int:
    checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    if checkpoint["format"] != CHECKPOINT_FORMAT or checkpoint["config"] != asdict(config):
        raise InputError(
            f"{path}: the checkpoint belongs to a run with other data, settings or release; "
            "remove it or choose another output directory"
        )
    network.load_state_dict(checkpoint["network"])
    optimizer.load_state_dict(checkpoint["optimizer"])
    return int(checkpoint["step"])
