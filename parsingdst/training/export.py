"""Conversion between the trainable network and a model directory, whose ONNX file has int8 weights."""

import json
import logging
import warnings
from dataclasses import asdict
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from parsingdst.file_io.json_lines import replace_atomically
from parsingdst.parsers.embedded.calibration import Calibration, load_calibration, save_calibration
from parsingdst.parsers.embedded.input_encoding import CHANNELS, FEATURES, LINKS
from parsingdst.parsers.embedded.model_outputs import ModelOutputs
from parsingdst.parsers.embedded.runtime import MODEL_FILE_NAME, MODEL_FORMAT, Runtime
from parsingdst.parsers.embedded.schema_text import CHOICE_VECTOR_SIZE
from parsingdst.parsers.embedded.word_embeddings import EMBEDDING_SIZE, SHIPPED_MODEL_DIRECTORY
from parsingdst.training.format_1 import convert_network
from parsingdst.training.network import ATTENTION_HEADS, Linear, Network, NetworkConfig, SchemaCache

# isort: split
# `runtime` must be imported before ONNX Runtime, because it turns off the telemetry.
from onnxruntime.quantization import quantize_dynamic

_PREFIX = "network."


class _UnbatchedNetwork(nn.Module):
    """`Network` with flat arguments and no batch axis, in the order of `_build_example_inputs`."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, ...]:
        batched = {name: tensor if name == "slot_vectors" else tensor[None] for name, tensor in inputs.items()}
        keys, values = (
            [batched.pop(name) for name in inputs if name.startswith(prefix)] for prefix in ("key_cache", "value_cache")
        )
        schema = SchemaCache(batched.pop("schema_token_ids"), batched.pop("schema_segment_indexes"), keys, values)
        logits, encoded = self.network(**batched, schema=schema)
        return tuple(tensor[0] for tensor in (*logits, encoded.hidden, *encoded.keys, *encoded.values))


def save_model(network: Network, model_directory: Path, calibration: Calibration | None = None) -> None:
    """Write `network` and its `calibration` to `model_directory`. The default is the shipped calibration."""
    inputs, dynamic_axes = _build_example_inputs(network.config)
    output_names = [*ModelOutputs._fields, "hidden", *(f"new_{name}" for name in inputs if "cache" in name)]
    model_directory.mkdir(parents=True, exist_ok=True)
    with replace_atomically(model_directory / MODEL_FILE_NAME) as path, warnings.catch_warnings(action="ignore"):
        logging.disable(logging.WARNING)  # the exporter and the quantizer log advice that does not apply
        try:
            program = torch.onnx.export(
                _UnbatchedNetwork(network).eval(),
                kwargs={"inputs": inputs},
                input_names=list(inputs),
                output_names=output_names,
                dynamic_shapes={"inputs": dynamic_axes},
                verbose=False,
            )
            assert program is not None
            model = program.model_proto
            for node in model.graph.node:
                del node.metadata_props[:]  # stack traces, with the paths of this machine
            del model.graph.value_info[:]
            onnx.helper.set_model_props(model, {"format": MODEL_FORMAT, "config": json.dumps(asdict(network.config))})
            # Sums of 8-bit products overflow on x86 processors without VNNI, so the weights use 7 bits.
            quantize_dynamic(
                model, path, per_channel=True, reduce_range=True, nodes_to_quantize=_find_large_products(model, network)
            )
        finally:
            logging.disable(logging.NOTSET)
    save_calibration(calibration or load_calibration(SHIPPED_MODEL_DIRECTORY), model_directory)


def load_network(model_directory: Path) -> Network:
    """Return the network in `model_directory`, to the precision of its quantized weights."""
    model_format = Runtime(model_directory).model_format  # rejects a directory without a valid model
    model = onnx.load(model_directory / MODEL_FILE_NAME)
    arrays = {item.name.removeprefix(_PREFIX): onnx.numpy_helper.to_array(item) for item in model.graph.initializer}
    if model_format == "1":
        return convert_network(arrays).eval()
    metadata = {item.key: item.value for item in model.metadata_props}
    network = Network(NetworkConfig(**json.loads(metadata["config"])))
    weights = {
        name: arrays[name] if name in arrays else arrays[f"{name}_quantized"] * arrays[f"{name}_scale"]
        for name in network.state_dict()
    }
    for name in ("choice_query.weight", "choice_query.bias"):  # of a model without static choice vectors
        missing_count = CHOICE_VECTOR_SIZE + 1 - weights[name].shape[-1]
        weights[name] = np.insert(weights[name], [-1] * missing_count, 0, axis=-1) if missing_count else weights[name]
    network.load_state_dict({name: torch.from_numpy(np.array(weight)) for name, weight in weights.items()})
    return network.eval()


def _find_large_products(model: onnx.ModelProto, network: Network) -> list[str]:
    """Return the names of the nodes that multiply by a large weight matrix. The others stay in float32."""
    weight_names = {
        f"{_PREFIX}{name}.weight"
        for name, module in network.named_modules()
        if isinstance(module, Linear) and min(module.weight.shape) >= EMBEDDING_SIZE
    }
    return [node.name for node in model.graph.node if weight_names.intersection(node.input)]


def _build_example_inputs(config: NetworkConfig) -> tuple[dict[str, Tensor], dict[str, dict[int, str]]]:
    """Return example inputs to trace with, and their dynamic axes."""
    sizes = {"length": 7, "slot_count": 3, "choice_count": 4, "schema_length": 9}
    cache_shape = (ATTENTION_HEADS, "schema_length", EMBEDDING_SIZE // ATTENTION_HEADS)
    shapes: dict[str, tuple[int | str, ...]] = {
        **dict.fromkeys(("token_ids", "position_ids", "segment_indexes", "slot_indexes"), ("length",)),
        **dict.fromkeys(("schema_token_ids", "schema_segment_indexes"), ("schema_length",)),
        "features": ("length", len(FEATURES)),
        "links": ("length", "length", len(LINKS)),
        "slot_vectors": ("slot_count", (len(CHANNELS) + 1) * EMBEDDING_SIZE),
        "choice_vectors": ("choice_count", CHOICE_VECTOR_SIZE),
        "choice_similarity": ("length", "choice_count"),
        **{f"{kind}_cache_{layer}": cache_shape for kind in ("key", "value") for layer in config.schema_layers},
    }
    inputs = {
        name: torch.zeros(
            [sizes[size] if isinstance(size, str) else size for size in shape],
            dtype=torch.int64 if len(shape) == 1 else torch.float32,
        )
        for name, shape in shapes.items()
    }
    axes = {
        name: {axis: size for axis, size in enumerate(shape) if isinstance(size, str)} for name, shape in shapes.items()
    }
    return inputs, axes
