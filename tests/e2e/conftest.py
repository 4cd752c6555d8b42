"""A test that uses a real host is marked `hosts`, so it runs only with `pytest -m hosts`."""

import pytest

from .harness import HOSTS


# Before `-m` deselects.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "make_host" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.hosts)


@pytest.fixture(scope="session")
def host_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("host-cache")


@pytest.fixture
def make_host(repo, cli, home, host_cache):
    """Makes a host by name. `repo` is set up for all of them, so hooks that fire twice would show."""
    repo.write("pay.py", "def charge(card):\n    return call(card, timeout=30)\n")
    repo.write("mail.py", "def send(letter):\n    return post(letter, retries=2)\n")
    repo.commit()
    ran = cli("init", *(f"--host={name}" for name in HOSTS))
    assert ran.status == 0, ran.err
    repo.commit()
    return lambda name: HOSTS[name](repo.path, home, host_cache)


@pytest.fixture(params=list(HOSTS))
def host(request, make_host):
    """Each host in turn. For fewer: `@pytest.mark.parametrize("host", ["claude"], indirect=True)`."""
    return make_host(request.param)
