import io
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from parsingdst.cli import main
from tests.mock_server import ChatServer

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if "PARSINGDST_DATA" not in os.environ:
        pytest.skip("PARSINGDST_DATA does not name the data folder")
    return Path(os.environ["PARSINGDST_DATA"])


@pytest.fixture
def server():
    with ChatServer() as running:
        yield running


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch, capsys):
    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", ["parsingdst", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(stdin))
        with pytest.raises(SystemExit) as exit:
            main()
        return Result(exit.value.code, *capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def no_hosted_model(monkeypatch):
    """A developer's own settings must not send a test's text anywhere."""
    for name in (
        "PARSINGDST_MODEL",
        "PARSINGDST_BASE_URL",
        "PARSINGDST_API_KEY",
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL",
        "LANGSMITH_TRACING",
    ):
        monkeypatch.delenv(name, raising=False)


def pytest_sessionfinish(session):
    """CI has everything that the tests need, so there a skip is a failure."""
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and os.environ.get("PARSINGDST_NO_SKIPS"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
