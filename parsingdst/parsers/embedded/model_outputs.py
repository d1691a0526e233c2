"""The output of one forward pass, in the form that every model format is converted to."""

from typing import NamedTuple

from parsingdst.parsers.embedded.word_embeddings import Floats


class ModelOutputs(NamedTuple):
    """Logits for each row of an `EncodedInput`."""

    classes: Floats
    """The classes of every head in `heads.HEADS`."""
    pairs: Floats
    """Each other row as a pointer target: a word points at its slot, a slot at the slot that it copies."""
    choices: Floats
    """Each choice of the selected slots."""
