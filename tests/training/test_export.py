import numpy as np
import pytest
import torch

from parsingdst.parsers.embedded.runtime import MODEL_FILE_NAME, Runtime
from parsingdst.parsers.embedded.word_embeddings import SHIPPED_MODEL_DIRECTORY
from parsingdst.training.batches import EncodedExample, collate_examples
from parsingdst.training.export import load_network, save_model
from parsingdst.training.loss import compute_logits
from parsingdst.training.network import Network, NetworkConfig


@pytest.fixture(scope="module", params=["shipped", "schema attention"])
def network(request):
    shipped = load_network(SHIPPED_MODEL_DIRECTORY)
    if request.param == "shipped":
        return shipped
    small = Network(NetworkConfig(layer_count=2, schema_stride=2)).eval()
    small.load_state_dict(shipped.state_dict(), strict=False)
    return small


@pytest.fixture(scope="module")
def model_directory(network, tmp_path_factory):
    directory = tmp_path_factory.mktemp("model")
    save_model(network, directory)
    return directory


def test_save_model_preserves_the_weights_and_records_no_paths(network, model_directory):
    torch.testing.assert_close(load_network(model_directory).state_dict(), network.state_dict(), atol=0.02, rtol=0)
    assert b"network.py" not in (model_directory / MODEL_FILE_NAME).read_bytes()


def test_save_model_computes_what_the_network_does_in_a_padded_batch(network, model_directory, order_examples):
    examples = list(map(EncodedExample, order_examples))
    with torch.no_grad():
        batch_logits = compute_logits(network, collate_examples(examples))
    runtime = Runtime(model_directory)
    for index, example in enumerate(examples):
        for actual, logits in zip(runtime.compute_outputs(example.input), batch_logits, strict=True):
            expected = logits[index, : actual.shape[0], : actual.shape[1]].numpy()
            assert np.linalg.norm(actual - expected) < 0.1 * max(np.linalg.norm(expected), 2 * expected.size**0.5)


def test_load_network_keeps_the_choice_logits_of_the_shipped_model(order_examples):
    examples = list(map(EncodedExample, order_examples))
    with torch.no_grad():
        choices = compute_logits(load_network(SHIPPED_MODEL_DIRECTORY), collate_examples(examples)).choices
    expected = Runtime(SHIPPED_MODEL_DIRECTORY).compute_outputs(examples[0].input).choices
    actual = choices[0, : expected.shape[0], : expected.shape[1]].numpy()
    assert np.linalg.norm(actual - expected) < 0.1 * np.linalg.norm(expected)
