"""The candidate acts that the decoder produces, and that later steps merge, calibrate and emit."""

from typing import Any, NamedTuple

from parsingdst.dialogue.acts import Mention
from parsingdst.dialogue.schema import Scalar
from parsingdst.parsers.embedded.heads import Modifier
from parsingdst.parsers.embedded.schema_positions import SchemaPosition


class Reading(NamedTuple):
    """One possible extent of a span."""

    text: str
    offsets: tuple[int, int]
    probability: float


class Prediction(NamedTuple):
    """One candidate act.

    Attributes:
        position: The domain, slot or offered value that the act applies to.
        act: A class of the edit, gate, offer, task or confirmation head; or "pick", "ask" or "topic". The gate class
            "value" means that the slot gets a value that could not be found.
        kind: The calibration group.
        evidence: The probabilities of the pointer, of the gate and of the value.
        value: The span, choice or number; for "refer", the source "domain.slot".
        modifier: A class of the modifier head.
        option: The number of the alternative that the system offers the value in, or 0.
        offsets: The start and end of the span in the utterance.
        confidence: The calibrated probability that the act is right.
        readings: The extents that the span may have. `select_reading` adds their probability to `evidence`.
    """

    position: SchemaPosition
    act: str
    kind: str
    evidence: tuple[float, float, float]
    value: Scalar | None = None
    modifier: Modifier = "none"
    option: int = 0
    offsets: tuple[int, int] = (0, 0)
    confidence: float = 0.0
    readings: tuple[Reading, ...] = ()

    @property
    def raw_probability(self) -> float:
        pointer, gate, value = self.evidence
        return (pointer + gate) / 2 * value

    def scale_evidence(self, factor: float) -> Prediction:
        pointer, gate, value = self.evidence
        return self._replace(evidence=(pointer, gate, value * factor))

    def get_act_value(self) -> Any:
        """Return `value` as acts carry it: in a `Mention` if it is a span that its slot type has yet to parse."""
        if self.kind != "typed":
            return self.value
        modifier = {"bound" if self.modifier in ("min", "max") else "direction": self.modifier}
        fields = {"value": self.value, "said": self.value} | (modifier if self.modifier != "none" else {})
        return Mention.model_validate(fields)


class DecodedOutput(NamedTuple):
    predictions: list[Prediction]
    completeness: float
    """The uncalibrated probability that no act is missing from `predictions`."""
