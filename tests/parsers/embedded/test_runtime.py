"""The ONNX Runtime session."""

import os
import select
import socket
import subprocess
import sys

import numpy as np
import onnx
import pytest

from parsingdst import InputError, Tracker
from parsingdst.parsers.embedded.runtime import MODEL_FILE_NAME, Runtime


def test_runtime_opens_no_connection_and_writes_no_file(tmp_path):
    """Native code bypasses Python's `socket` module, so a loopback proxy observes the connections."""
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        proxy_url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        environment = {
            "PYTHONPATH": os.pathsep.join(sys.path),
            "PYTHONDONTWRITEBYTECODE": "1",
            **dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME"), str(tmp_path)),
            **dict.fromkeys(("http_proxy", "https_proxy"), proxy_url),
        }
        program = "import sys, parsingdst; parsingdst.Tracker('multiwoz').track('hi'); sys.exit('torch' in sys.modules)"
        subprocess.run([sys.executable, "-c", program], env=environment, cwd=tmp_path, check=True)
        assert list(tmp_path.rglob("*")) == []
        assert select.select([proxy], [], [], 0)[0] == []


def write_format_1_model(model_directory, model_format="1"):
    """Write a model with the interface of format 1, in which each word points at the slot whose choice it spells."""
    source = f"""
        <ir_version: 9, opset_import: ["": 20], metadata_props: ["format": "{model_format}"]>
        parser (float[N, 1536] vectors, int64[N] places, float[N, 38] marks, float[N, N, 9] links)
            => (float[N, 20] classes, float[N, N] pairs, float[N, 384] guesses) {{
            classes = MatMul(marks, class_weights)
            guesses = MatMul(vectors, guess_weights)
            spelled = MatMul(links, link_weights)
            is_first = Equal(places, one)
            no_slot = Where(is_first, high, low)
            pairs = Add(spelled, no_slot)
        }}"""
    class_weights = np.zeros((38, 20), np.float32)
    class_weights[:, 2] = 9  # the edit "set"
    class_weights[:, 6] = 9  # the gate "value"
    constants = {
        "class_weights": class_weights,
        "guess_weights": np.zeros((1536, 384), np.float32),
        "link_weights": np.array([20, *[0] * 8], np.float32),
        "one": np.array(1),
        "high": np.array(10, np.float32),
        "low": np.array(0, np.float32),
    }
    model = onnx.parser.parse_model(source)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in constants.items())
    onnx.save(model, model_directory / MODEL_FILE_NAME)


def test_runtime_runs_a_model_in_format_1(tmp_path):
    write_format_1_model(tmp_path)
    schema = {"domains": {"order": {"slots": {"grind": {"type": "choice", "values": ["coarse", "fine"]}}}}}
    assert Tracker(schema, tmp_path).track("make it coarse").state == {"order": {"grind": "coarse"}}


def test_runtime_rejects_a_directory_without_a_readable_model(tmp_path):
    with pytest.raises(InputError, match="not a trained model"):
        Runtime(tmp_path)
    (tmp_path / MODEL_FILE_NAME).write_bytes(b"truncated")
    with pytest.raises(InputError, match="cannot be loaded"):
        Runtime(tmp_path)
    write_format_1_model(tmp_path, "99")
    with pytest.raises(InputError, match="has model format 99"):
        Runtime(tmp_path)
