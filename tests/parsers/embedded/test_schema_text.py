import numpy as np

from parsingdst.dialogue.schema import Slot
from parsingdst.parsers.embedded.schema_text import MAX_SEGMENT_TOKENS, tokenize_slot
from parsingdst.parsers.embedded.word_embeddings import embed_word, tokenize_word


def test_tokenize_slot_selects_similar_choices_from_a_long_list():
    slot = Slot(type="choice", description="word " * 500, values=(*(f"item {n}" for n in range(500)), "Portugal"))
    segment = tokenize_slot("country", slot, np.stack([embed_word("portugal")]))
    assert segment.choices[-1] == "Portugal"
    assert segment.token_ids[slice(*segment.choice_spans[-1])] == tokenize_word("portugal")
    assert len(segment.token_ids) <= MAX_SEGMENT_TOKENS
