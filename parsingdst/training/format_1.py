"""Conversion of a model in format 1 to a trainable network, which starts with the same predictions."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from parsingdst.parsers.embedded.format_1 import CLASS_COUNTS
from parsingdst.parsers.embedded.heads import HEAD_COLUMNS
from parsingdst.parsers.embedded.input_encoding import FEATURE_COLUMNS, LINK_COLUMNS, LINKS
from parsingdst.parsers.embedded.word_embeddings import EMBEDDING_SIZE, get_token_vectors
from parsingdst.training.network import LINK_GAIN, VOCABULARY_SIZE, Network, NetworkConfig

_LAYER_MODULES = {
    **{"qkv": "qkv", "attention_output": "mix", "attention_norm": "mix_norm"},
    **{"intermediate": "up", "output": "down", "output_norm": "down_norm"},
}
_MODULES = {"input_norm": "norm", "head": "head", "pair_query": "pair_from", "pair_key": "pair_to"}


@torch.no_grad()
def convert_network(arrays: Mapping[str, np.ndarray]) -> Network:
    """Return a network with the weights in `arrays`, the initializers of a format 1 ONNX file."""

    def get_weight(name: str) -> Tensor:
        weight, scales = arrays[f"{name}.weight"], arrays.get(f"{name}.weight.scales")
        return torch.tensor(weight.T if scales is None else weight * scales)

    def get_bias(name: str) -> Tensor:
        return torch.tensor(arrays[f"{name}.bias"])

    network = Network(NetworkConfig(layer_count=6))
    layer_modules = {
        f"layers.{index}.{module}": f"layers.{index}.{old_module}"
        for index in range(len(network.layers))
        for module, old_module in _LAYER_MODULES.items()
    }
    for module, old_module in (_MODULES | layer_modules).items():
        network.get_submodule(module).load_state_dict({"weight": get_weight(old_module), "bias": get_bias(old_module)})

    projection = get_weight("vectors")
    network.set_token_vectors(torch.from_numpy(get_token_vectors(range(VOCABULARY_SIZE))) @ projection[:EMBEDDING_SIZE])
    network.slot_vectors.weight[:] = nn.functional.pad(projection, (0, 0, 0, EMBEDDING_SIZE))
    network.positions.weight[:] = get_weight("places").T

    feature_count, link_count = FEATURE_COLUMNS["schema text"], LINK_COLUMNS["same record"]
    features, links, user_links = torch.split(get_weight("marks"), [feature_count, link_count, link_count])
    network.features.weight.normal_(0, 0.008)[:feature_count] = features
    network.features.weight[feature_count] = features[FEATURE_COLUMNS["context"]]
    network.features.weight[FEATURE_COLUMNS["auxiliary"]] = 0
    network.features.bias[:] = get_bias("marks") + get_bias("vectors")
    network.link_features.weight.normal_(0, 0.002)[:link_count] = links
    network.link_features.weight[len(LINKS) : len(LINKS) + link_count] = user_links
    network.link_bias[:link_count] = get_weight("link_bias")
    network.link_bias[link_count:-1, 1::2].uniform_(0, 2 / LINK_GAIN)

    network.classes.weight.normal_(0, 0.005)
    network.classes.bias.fill_(-4)[[columns.start for columns in HEAD_COLUMNS.values()]] = 0
    old_columns = [HEAD_COLUMNS[head].start + index for head, count in CLASS_COUNTS.items() for index in range(count)]
    network.classes.weight[:, old_columns] = get_weight("classes")
    network.classes.bias[old_columns] = get_bias("classes")
    network.classes.bias[HEAD_COLUMNS["unlisted"]] += 3.6
    network.choice_query.weight.zero_()
    network.choice_query.bias[-1] = 12
    return network
