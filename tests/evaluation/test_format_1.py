"""The directories in `format_1_runs` were written by version 0.1.0, on the data of the `case` fixture."""

import json
import shutil
from pathlib import Path

import pytest

RUNS = Path(__file__).with_name("format_1_runs")


@pytest.mark.parametrize("pipeline", ["default", "ic-dst"])
def test_score_reproduces_stored_scores(cli, tmp_path, pipeline):
    result = cli("score", RUNS / pipeline, "--json", "--html", tmp_path / "report.html").json
    stored = json.loads((RUNS / pipeline / "scores.json").read_text())
    stored["signature"], _ = stored["signature"].split("|version:")
    assert result["signature"].startswith(stored.pop("signature"))
    assert {key: result[key] for key in stored} == stored
    assert "1.2: 4 nights" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_evaluate_resumes_on_stored_calls(case, server):
    directory = shutil.copytree(RUNS / "ic-dst", case.directory / "run")
    for path in (directory / "calls.jsonl", directory / "turns.jsonl"):
        path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    result = case.evaluate("--pipeline", "ic-dst")
    assert (result.status, result.json["jga"], result.json["turns"], len(server.requests)) == (0, 1, 6, 1)
