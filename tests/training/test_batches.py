from parsingdst.parsers.embedded.heads import HEADS
from parsingdst.parsers.embedded.schema_positions import SchemaPosition
from parsingdst.training.batches import EncodedExample


def get_word_target(encoded, head, text):
    [row] = [rows.start for word, rows, in_context in encoded.input.words if word.text == text and not in_context]
    return encoded.targets[head][row]


def test_encoded_example_has_targets_for_choices_bounds_and_implied_counts(order_examples):
    encoded = EncodedExample(order_examples[0])
    rows = encoded.input.rows
    assert get_word_target(encoded, "pair", "tacos") == rows[SchemaPosition("order", "items[1].dish")]
    assert get_word_target(encoded, "choice", "tacos") == 1
    assert HEADS["modifier"][get_word_target(encoded, "modifier", "6pm")] == "max"
    assert HEADS["count"][encoded.targets["count"][rows[SchemaPosition("order", "guests")]]] == "2"


def test_encoded_example_points_at_a_new_record_after_a_reset(order_examples):
    encoded = EncodedExample(order_examples[-1])
    assert get_word_target(encoded, "pair", "burrito") == encoded.input.rows[SchemaPosition("order", "items[2].dish")]
    assert HEADS["task"][encoded.targets["task"][encoded.input.rows[SchemaPosition("order")]]] == "reset"
