"""The forward pass and the loss of one batch."""

import torch
from torch import Tensor
from torch.nn.functional import embedding, nll_loss, pad

from parsingdst.parsers.embedded.heads import HEAD_COLUMNS
from parsingdst.training.batches import LINK_LEVELS, TARGETS, Batch
from parsingdst.training.network import ATTENTION_HEADS, Logits, Network, SchemaCache

_LOSS_WEIGHTS = {
    "pair": 0.7,
    "edge": 0.3,
    "edit": 0.5,
    "modifier": 0.5,
    "option": 0.2,
    "choice": 0.5,
    "ask": 0.3,
    "topic": 0.3,
}
# In a source with incomplete labels: for each class after "none", the probability that it is labelled as "none".
_MISS_RATES = {"pair": [0.06], "gate": [0.06, 0.3, 0.001, 0.05, 0.05, 0.05, 0.001]}


def compute_logits(network: Network, batch: Batch) -> Logits:
    """Encode the schema text of `batch`, then its utterances."""
    packed_segments, token_indexes = batch["packed_segments"], batch["schema_token_indexes"]
    # On a CPU, a third of a step's time is saved by not backpropagating through the schema text.
    with torch.set_grad_enabled(torch.is_grad_enabled() and packed_segments.is_cuda):
        encoded = network.encode_schema(*packed_segments)

    def gather_tokens(states: Tensor) -> Tensor:
        gathered = embedding(token_indexes, states.transpose(1, 2).flatten(2).flatten(0, 1))
        return torch.unflatten(gathered, -1, (ATTENTION_HEADS, -1)).transpose(1, 2)

    schema = SchemaCache(
        packed_segments[0].flatten()[token_indexes],
        batch["schema_segment_indexes"],
        list(map(gather_tokens, encoded.keys)),
        list(map(gather_tokens, encoded.values)),
    )
    # Sums restart in each packed row, which keeps them small enough for float32.
    inclusive_sums = encoded.hidden.float().cumsum(1)
    exclusive_sums = pad(inclusive_sums, (0, 0, 1, -1)).flatten(0, 1)

    def average_spans(spans: Tensor) -> Tensor:
        start, end = spans.unbind(-1)
        sums = embedding((end - 1).clamp(min=0), inclusive_sums.flatten(0, 1)) - embedding(start, exclusive_sums)
        return sums / (end - start).clamp(min=1)[..., None]

    logits: Logits = network(
        batch["token_ids"],
        batch["position_ids"],
        batch["segment_indexes"],
        batch["features"].float(),
        batch["links"] / LINK_LEVELS,
        torch.cat([batch["static_vectors"].flatten(1), average_spans(batch["slot_spans"])], -1),
        batch["slot_indexes"],
        torch.cat([average_spans(batch["choice_spans"]), batch["static_choice_vectors"]], -1),
        batch["choice_similarity"].float(),
        schema,
    )[0]
    return logits


def compute_log_probabilities(logits: Logits, batch: Batch) -> dict[str, Tensor]:
    """Return the log-probabilities for each of `TARGETS`."""
    classes = logits.classes.float()
    is_other_slot = batch["target segments"][..., None] != batch["choice_segments"][:, None]
    choices = logits.choices.float().masked_fill(is_other_slot, -1e4)
    head_logits = {
        "pair": logits.pairs.float().masked_fill(~batch["is_pointable"][:, None], -1e4),
        "choice": torch.cat([classes[..., HEAD_COLUMNS["unlisted"]], choices], -1),
    }
    return {
        head: (head_logits[head] if head in head_logits else classes[..., HEAD_COLUMNS[head]]).log_softmax(-1)
        for head in TARGETS
    }


def compute_loss(logits: Logits, batch: Batch) -> Tensor:
    """Return the loss, summed over heads and positions and averaged over examples."""
    losses = []
    for head, log_probabilities in compute_log_probabilities(logits, batch).items():
        if head in _MISS_RATES:
            observed = _apply_miss_rates(log_probabilities, _MISS_RATES[head])
            log_probabilities = torch.where(batch["has_incomplete_labels"][:, None, None], observed, log_probabilities)
        loss = nll_loss(log_probabilities.flatten(0, 1), batch[f"target {head}"].flatten(), reduction="sum")
        losses.append(_LOSS_WEIGHTS.get(head, 1.0) * loss)
    return torch.stack(losses).sum() / len(logits.classes)


def _apply_miss_rates(log_probabilities: Tensor, miss_rates: list[float]) -> Tensor:
    """Return the log-probabilities of the observed labels, so that a missing label does not train "none"."""
    rates = torch.tensor(miss_rates).to(log_probabilities.device, non_blocking=True)
    none, others = log_probabilities[..., :1], log_probabilities[..., 1:]
    observed_none = torch.cat([none, others + rates.log()], -1).logsumexp(-1, keepdim=True)
    return torch.cat([observed_none, others + (1 - rates).log()], -1)
