"""Each example runs as a script, offline, in an empty directory."""

import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))
EXPECTED_OUTPUT = {
    "ordering_agent": "asked for 2. Correct the arguments, or ask the user.\ntool: Ordered 2 large latte at shop-42",
    "evaluate": "default minus paper: +",
    "custom_module": "hotel.parking = True (add_group_parking)",
    "custom_schema": "{'day': '2027-05-15', 'extras': ['helmet', 'lock'], 'bikes': 6}",
}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example_prints_its_result(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(example)])
    runpy.run_path(str(example), run_name="__main__")
    assert EXPECTED_OUTPUT[example.stem] in capsys.readouterr().out
