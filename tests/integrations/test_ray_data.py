import json
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet
import pytest

from tests.integrations.ray_scenarios import CONCURRENCY


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("ray")
    command = [sys.executable, "-m", "tests.integrations.ray_scenarios", path]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True, timeout=600)
    return path


@pytest.fixture(scope="module")
def results(directory):
    return json.loads((directory / "results.json").read_text())


def test_track_dataset_equals_local_run(directory):
    actual, expected = (pyarrow.parquet.read_table(directory / name) for name in ("dataset.parquet", "frame.parquet"))
    assert actual.schema == expected.schema
    assert actual.drop_columns("error") == expected.drop_columns("error")
    assert (actual.num_rows, actual["order.guests"][1].as_py()) == (40, 41)
    assert "row 6: unknown role 'note'" in actual["error"][5].as_py()


def test_track_on_ray_equals_local_run_after_actor_is_killed(directory, results):
    assert results["kill_count"] == 1
    assert (directory / "ray.csv").read_text() == (directory / "local.csv").read_text()
    assert (directory / "ray.csv").read_text().count('"ok"') == 128


def test_track_on_ray_repeats_only_calls_in_progress(results):
    assert 128 <= results["request_count"] <= 128 + CONCURRENCY // 2


def test_track_on_ray_limits_concurrent_calls_across_actors(results):
    assert 2 <= results["peak_count"] <= CONCURRENCY


def test_track_on_ray_reports_model_error(results):
    assert (results["status"], results["out"]) == (1, "")
    assert "API key" in results["err"].splitlines()[-1]
    assert "Traceback" not in results["err"]


def test_connect_ray_uses_only_loopback(results):
    assert {address.removeprefix("::ffff:") for address in results["addresses"]} <= {"127.0.0.1", "::1"}
