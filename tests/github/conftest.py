import pytest

from stilltrue.git import Checkout
from stilltrue.github.client import GitHub

from .fake import Fake
from .fixtures import emulate_url, emulated_github, fake_github, offline

__all__ = ["emulate_url", "emulated_github", "fake_github", "offline"]


@pytest.fixture(autouse=True)
def _always_offline(offline):
    pass


@pytest.fixture
def connect(repo):
    """Makes a client, which takes the environment as it is then."""
    made = []

    def make():
        made.append(GitHub(Checkout.find(str(repo.path))))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def fake(fake_github):
    return fake_github


@pytest.fixture
def github(fake, connect):
    return connect()


@pytest.fixture
def stranger():
    """A second server, which nothing names."""
    server = Fake()
    yield server
    server.close()
