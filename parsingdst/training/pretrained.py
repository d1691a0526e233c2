"""Initialization of the network from a pretrained encoder, and the static word vectors."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor

from parsingdst.parsers.embedded.input_encoding import FEATURE_COLUMNS, LINKS, MAX_POSITIONS
from parsingdst.parsers.embedded.schema_text import CHOICE_VECTOR_SIZE
from parsingdst.parsers.embedded.word_embeddings import EMBEDDING_SIZE, QUANTIZATION_SCALE, get_token_vectors
from parsingdst.training.network import ATTENTION_HEADS, LINK_GAIN, VOCABULARY_SIZE, Network, NetworkConfig

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"  # every model depends on its static word vectors

_BERT_MODULES = {
    "attention_output": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "intermediate": "intermediate.dense",
    "output": "output.dense",
    "output_norm": "output.LayerNorm",
}
_CHANNEL_WEIGHTS = (1.0, 0.7, 0.5, 0.3)


def download_weights(encoder: str) -> dict[str, Tensor]:
    """Return the weights of the BERT model `encoder` from Hugging Face."""
    weights = load_file(hf_hub_download(encoder, "model.safetensors"))
    return {name.removeprefix("bert."): weight for name, weight in weights.items()}


def write_vocabulary(output_directory: Path) -> None:
    """Write the tokenizer and the static word vectors, which training does not change."""
    tokenizer = json.loads(Path(hf_hub_download(ENCODER, "tokenizer.json")).read_bytes())
    (output_directory / "tokenizer.json").write_text(json.dumps(tokenizer | {"padding": None, "truncation": None}))
    table = download_weights(ENCODER)["embeddings.word_embeddings.weight"].numpy()
    np.save(output_directory / "vectors.npy", np.clip(np.round(table / QUANTIZATION_SCALE), -127, 127).astype(np.int8))


@torch.no_grad()
def initialize_network(weights: Mapping[str, Tensor], schema_stride: int = 0) -> Network:
    """Return a network that reads text as the BERT model with `weights` does, and a slot as the mean of its words."""
    config = NetworkConfig(sum(name.endswith("attention.self.query.weight") for name in weights), schema_stride)
    network = Network(config)
    state = {}
    for kind in ("weight", "bias"):
        state[f"input_norm.{kind}"] = weights[f"embeddings.LayerNorm.{kind}"]
        for index in range(config.layer_count):
            source, target = f"encoder.layer.{index}", f"layers.{index}"
            for module, bert_module in _BERT_MODULES.items():
                state[f"{target}.{module}.{kind}"] = weights[f"{source}.{bert_module}.{kind}"].t()
            parts = [weights[f"{source}.attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
            state[f"{target}.qkv.{kind}"] = torch.cat(parts).t()
    network.load_state_dict(state, strict=False)

    table = weights["embeddings.word_embeddings.weight"]
    network.set_token_vectors(table)
    network.positions.weight[0] = 0
    network.positions.weight[1:] = weights["embeddings.position_embeddings.weight"][: MAX_POSITIONS - 1]

    static_table = torch.from_numpy(get_token_vectors(range(VOCABULARY_SIZE)))
    projection = torch.linalg.solve(static_table.T @ static_table + torch.eye(EMBEDDING_SIZE), static_table.T @ table)
    summary_projection = 0.02 * torch.eye(EMBEDDING_SIZE)
    network.slot_vectors.weight[:] = torch.cat(
        [*(weight * projection for weight in _CHANNEL_WEIGHTS), summary_projection]
    )

    network.features.weight.normal_(0, 0.008)
    network.link_features.weight.normal_(0, 0.008)
    first_type, second_type = weights["embeddings.token_type_embeddings.weight"]
    for feature in ("system", "context", "domain", "slot", "offer", "schema text", "user"):
        network.features.weight[FEATURE_COLUMNS[feature]] += second_type if feature == "user" else first_type

    # Half of the attention heads start by following links, each with its own mixture of them.
    network.link_bias[:, 0] = 1 / LINK_GAIN
    network.link_bias[:, 1::2] = torch.rand(len(LINKS), ATTENTION_HEADS // 2) * 3 / LINK_GAIN
    network.link_bias[LINKS.index("same word")] /= 3
    network.pair_key.weight[:] = network.pair_query.weight
    network.choice_query.weight[:, :-1] = torch.eye(EMBEDDING_SIZE, CHOICE_VECTOR_SIZE)
    network.choice_query.bias[-1] = 6
    return network
