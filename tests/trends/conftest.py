import pytest

from opinionstream.trends.store import Store
from opinionstream.trends.themes import Themes
from tests.trends.sites import Site


@pytest.fixture
def store():
    with Store(None, Themes()) as opened:
        yield opened


@pytest.fixture
def site():
    with Site() as running:
        yield running
