"""The trainable network: a BERT encoder whose attention also sees pairwise features and cached schema text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, gelu, linear, scaled_dot_product_attention

from parsingdst.parsers.embedded.heads import CLASS_COUNT
from parsingdst.parsers.embedded.input_encoding import CHANNELS, FEATURE_COLUMNS, FEATURES, LINKS, MAX_POSITIONS
from parsingdst.parsers.embedded.schema_text import CHOICE_VECTOR_SIZE
from parsingdst.parsers.embedded.word_embeddings import EMBEDDING_SIZE

VOCABULARY_SIZE = 30522
ATTENTION_HEADS = 12
LINK_GAIN = 8.0  # scales the few attention-bias weights, which must move further than the others

_HEAD_SIZE = EMBEDDING_SIZE // ATTENTION_HEADS
_PAIR_SIZE = 128
_EPSILON = 1e-12
_DROPOUT = 0.1
_MASKED = -1e4
# Of attention to a schema token: from text, from a schema position, within a segment, from the same token.
_INITIAL_SCHEMA_BIAS = (-2.0, -3.0, 4.0, 1.0)


@dataclass(frozen=True)
class NetworkConfig:
    """The architecture.

    Args:
        layer_count: The depth of the encoder.
        schema_stride: Every `schema_stride`-th layer attends to the schema text. With 0, a slot's position sees only
            the mean state of its text, which is faster and has been as accurate (docs/embedded.md).
    """

    layer_count: int
    schema_stride: int = 0

    @property
    def schema_layers(self) -> range:
        return range(self.schema_stride - 1, self.layer_count, self.schema_stride) if self.schema_stride else range(0)


class SchemaCache(NamedTuple):
    """The encoded schema text of each example. Padding has the segment index -2."""

    token_ids: Tensor
    segment_indexes: Tensor
    keys: Sequence[Tensor]
    """For each schema layer: (batch, head, token, size)."""
    values: Sequence[Tensor]


class EncoderOutput(NamedTuple):
    hidden: Tensor
    keys: list[Tensor]
    """Those of the schema layers, which become a `SchemaCache` if the input is schema text."""
    values: list[Tensor]


class Logits(NamedTuple):
    """The tensor form of `runtime.ModelOutputs`."""

    classes: Tensor
    pairs: Tensor
    choices: Tensor


class Linear(nn.Module):
    """A linear layer whose weight has ONNX's (input, output) layout, so that the export keeps the weight's name."""

    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(input_size, output_size) * 0.02)
        self.bias = nn.Parameter(torch.randn(output_size) * 1e-6)  # the export would merge equal tensors

    def forward(self, inputs: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():
            return inputs @ self.weight + self.bias
        return linear(inputs, self.weight.T, self.bias)


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv = Linear(EMBEDDING_SIZE, 3 * EMBEDDING_SIZE)
        self.attention_output = Linear(EMBEDDING_SIZE, EMBEDDING_SIZE)
        self.attention_norm = nn.LayerNorm(EMBEDDING_SIZE, _EPSILON)
        self.intermediate = Linear(EMBEDDING_SIZE, 4 * EMBEDDING_SIZE)
        self.output = Linear(4 * EMBEDDING_SIZE, EMBEDDING_SIZE)
        self.output_norm = nn.LayerNorm(EMBEDDING_SIZE, _EPSILON)

    def forward(self, hidden: Tensor, bias: Tensor, cached: tuple[Tensor, Tensor] | None) -> tuple[Tensor, ...]:
        """Return the new hidden states, keys and values. `cached` has further keys and values to attend to."""
        query, key, value = (
            part.unflatten(-1, (ATTENTION_HEADS, _HEAD_SIZE)).transpose(1, 2)
            for part in self.qkv(hidden).split(EMBEDDING_SIZE, -1)
        )
        keys, values = (torch.cat([key, cached[0]], 2), torch.cat([value, cached[1]], 2)) if cached else (key, value)
        if hidden.is_cuda:
            attended = scaled_dot_product_attention(query, keys, values, bias)
        else:  # on a CPU, the fused kernel has a slower backward pass
            attended = (query * _HEAD_SIZE**-0.5 @ keys.mT + bias).softmax(-1) @ values
        attended = self.attention_output(attended.transpose(1, 2).flatten(2))
        hidden = self.attention_norm(hidden + dropout(attended, _DROPOUT, self.training))
        output = self.output(gelu(self.intermediate(hidden)))
        return self.output_norm(hidden + dropout(output, _DROPOUT, self.training)), key, value


class Network(nn.Module):
    """One encoder for both schema text and utterances, with the output heads."""

    token_vectors: Tensor
    token_scales: Tensor

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        # The token vectors are frozen, so that words absent from the training data stay comparable with the others.
        self.register_buffer("token_vectors", torch.zeros(VOCABULARY_SIZE, EMBEDDING_SIZE, dtype=torch.int8))
        self.register_buffer("token_scales", torch.zeros(VOCABULARY_SIZE, 1))
        self.positions = nn.Embedding(MAX_POSITIONS, EMBEDDING_SIZE)
        self.features = Linear(len(FEATURES), EMBEDDING_SIZE)
        self.link_features = Linear(2 * len(LINKS), EMBEDDING_SIZE)
        self.slot_vectors = Linear((len(CHANNELS) + 1) * EMBEDDING_SIZE, EMBEDDING_SIZE)
        self.input_norm = nn.LayerNorm(EMBEDDING_SIZE, _EPSILON)
        self.link_bias = nn.Parameter(torch.zeros(len(LINKS), ATTENTION_HEADS + 1))
        if config.schema_layers:
            self.schema_bias = nn.Parameter(
                torch.tensor(_INITIAL_SCHEMA_BIAS)[:, None].repeat(1, ATTENTION_HEADS) / LINK_GAIN
            )
        self.layers = nn.ModuleList(Layer() for _ in range(config.layer_count))
        self.head = Linear(EMBEDDING_SIZE, EMBEDDING_SIZE)
        self.classes = Linear(EMBEDDING_SIZE, CLASS_COUNT)
        self.pair_query = Linear(EMBEDDING_SIZE, _PAIR_SIZE)
        self.pair_key = Linear(EMBEDDING_SIZE, _PAIR_SIZE)
        self.choice_query = Linear(EMBEDDING_SIZE, CHOICE_VECTOR_SIZE + 1)

    def set_token_vectors(self, table: Tensor) -> None:
        """Store `table` in int8. Row 0 stays zero, because it is the token of a schema position."""
        self.token_scales[:] = table.abs().amax(1, keepdim=True) / 127
        self.token_vectors[1:] = (table / self.token_scales).round()[1:]

    def encode_schema(self, token_ids: Tensor, position_ids: Tensor, segment_indexes: Tensor) -> EncoderOutput:
        """Encode packed segments, each of which attends only to itself. `forward` gives the same for one segment."""
        features = self.features.weight[FEATURE_COLUMNS["schema text"]] + self.features.bias + self.link_features.bias
        bias = (segment_indexes[:, None, :, None] != segment_indexes[:, None, None, :]) * _MASKED
        return self._run_layers(self._embed_tokens(token_ids, position_ids) + features, bias, None)

    def forward(
        self,
        token_ids: Tensor,
        position_ids: Tensor,
        segment_indexes: Tensor,
        features: Tensor,
        links: Tensor,
        slot_vectors: Tensor,
        slot_indexes: Tensor,
        choice_vectors: Tensor,
        choice_similarity: Tensor,
        schema: SchemaCache,
    ) -> tuple[Logits, EncoderOutput]:
        """Score a batch of `EncodedInput`s.

        Args:
            slot_vectors: For each schema position of the batch, its static vectors and the mean state of its segment.
            slot_indexes: The index in `slot_vectors` for each row. It is ignored for a text token.
            choice_vectors: For each choice, the mean state of its tokens and its static vector.
        """
        is_schema_position = (segment_indexes >= 0)[..., None]
        user_column = FEATURE_COLUMNS["user"]
        user_links = links * features[:, None, :, user_column : user_column + 1]
        inputs = (
            self._embed_tokens(token_ids, position_ids)
            + self.features(features)
            + self.link_features(torch.cat([links.amax(2), user_links.amax(2)], -1))
            + nn.functional.embedding(slot_indexes, self.slot_vectors(slot_vectors)) * is_schema_position
        )
        link_biases = (links @ self.link_bias * LINK_GAIN).permute(0, 3, 1, 2)
        is_padding = features.amax(-1) + position_ids == 0
        bias = link_biases[:, 1:] + is_padding[:, None, None].to(link_biases.dtype) * _MASKED

        context = None
        if self.config.schema_layers:
            schema_bias = self._compute_schema_bias(token_ids, segment_indexes, schema).to(bias.dtype)
            context = schema, torch.cat([bias, schema_bias], -1)
        output = self._run_layers(inputs, bias.contiguous(), context)

        hidden = output.hidden + gelu(self.head(output.hidden))
        pairs = self.pair_query(hidden) @ self.pair_key(hidden).mT * _PAIR_SIZE**-0.5 + link_biases[:, 0]
        choice_query, similarity_weight = self.choice_query(hidden).split(CHOICE_VECTOR_SIZE, -1)
        choices = choice_query @ choice_vectors.mT * EMBEDDING_SIZE**-0.5 + similarity_weight * choice_similarity
        return Logits(self.classes(hidden), pairs, choices), output

    def _compute_schema_bias(self, token_ids: Tensor, segment_indexes: Tensor, schema: SchemaCache) -> Tensor:
        """Return the attention bias from each row to each token of the schema text."""
        is_schema_position = (segment_indexes >= 0)[..., None]
        schema_links = torch.stack(
            torch.broadcast_tensors(  # type: ignore[no-untyped-call]
                ~is_schema_position,
                is_schema_position,
                segment_indexes[..., None] == schema.segment_indexes[:, None],
                token_ids[..., None] == schema.token_ids[:, None],
            ),
            -1,
        )
        bias = (schema_links.float() @ self.schema_bias * LINK_GAIN).permute(0, 3, 1, 2)
        return bias + (schema.segment_indexes < 0)[:, None, None].to(bias.dtype) * _MASKED

    def _embed_tokens(self, token_ids: Tensor, position_ids: Tensor) -> Tensor:
        vectors, scales = (
            nn.functional.embedding(token_ids, table) for table in (self.token_vectors, self.token_scales)
        )
        embeddings: Tensor = vectors.float() * scales + self.positions(position_ids)
        return embeddings

    def _run_layers(self, inputs: Tensor, bias: Tensor, context: tuple[SchemaCache, Tensor] | None) -> EncoderOutput:
        """`context` is the schema text, and the attention bias of the layers that attend to it."""
        hidden = dropout(self.input_norm(inputs), _DROPOUT, self.training)
        keys: list[Tensor] = []
        values: list[Tensor] = []
        for index, layer in enumerate(self.layers):
            is_schema_layer = index in self.config.schema_layers
            if context and is_schema_layer:
                schema, extended_bias = context
                hidden, key, value = layer(hidden, extended_bias, (schema.keys[len(keys)], schema.values[len(keys)]))
            else:
                hidden, key, value = layer(hidden, bias, None)
            if is_schema_layer:
                keys.append(key)
                values.append(value)
        return EncoderOutput(hidden, keys, values)
