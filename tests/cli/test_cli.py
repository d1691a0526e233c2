import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "arguments", [["track", "absent.jsonl"], ["graph", "--pipeline", "papr"], ["chat", "--schema", "no.yaml"]]
)
def test_main_reports_invalid_input_in_one_line(cli, arguments):
    status, out, err = cli(*arguments)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert arguments[-1] in err


def test_graph_command_prints_the_readme_figure(cli):
    mermaid = cli("graph").out
    assert "parse_user" in mermaid
    assert mermaid in (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")


def test_cli_import_loads_no_slow_library():
    program = "import sys, parsingdst.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"langchain_core", "langgraph", "pydantic", "numpy", "onnxruntime"} & set(loaded)
