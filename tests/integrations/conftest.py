import pytest

from tests.integrations import helpers


@pytest.fixture
def parser():
    return helpers.KeywordParser()


@pytest.fixture(params=[helpers.build_agent, helpers.build_parent_graph], ids=["middleware", "node"])
def build_app(request):
    """Runs a test with the middleware, and with `build_graph` nodes."""
    return request.param


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def is_async(request):
    return request.param
