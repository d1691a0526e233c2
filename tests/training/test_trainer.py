from dataclasses import replace

import pytest
import torch

from parsingdst import InputError
from parsingdst.training import trainer
from parsingdst.training.network import Network, NetworkConfig

CONFIG = trainer.TrainingConfig(step_count=2, learning_rate=1e-4, batch_size=2)


def test_train_network_resumes_to_the_same_weights(tmp_path, monkeypatch, order_examples):
    monkeypatch.setattr(trainer, "ROUND_STEPS", 1)

    def start_training(name, config=CONFIG):
        torch.manual_seed(0)
        network = Network(NetworkConfig(layer_count=2))
        return network, trainer.train_network(
            network, lambda random: random.choice(order_examples), config, tmp_path / name
        )

    uninterrupted, progress = start_training("uninterrupted")
    assert [step for step, _ in progress] == [1, 2]
    next(start_training("interrupted")[1])
    resumed, progress = start_training("interrupted")
    assert [step for step, _ in progress] == [2]
    assert all(map(torch.equal, uninterrupted.parameters(), resumed.parameters(), strict=True))
    with pytest.raises(InputError, match="other data, settings or release"):
        next(start_training("interrupted", replace(CONFIG, step_count=3))[1])
