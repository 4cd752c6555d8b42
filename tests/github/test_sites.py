import pytest

from stilltrue.errors import InputError
from stilltrue.git import Checkout
from stilltrue.github.links import Home, Link
from stilltrue.github.sites import Sites

SERVER = "git.example.com"


@pytest.mark.parametrize(
    "pasted",
    [
        "https://github.com/acme/shop.js/pull/7/files?w=1#diff-1",
        " <http://WWW.GitHub.com/acme/shop.js/pull/7/> ",
        "github.com:443/acme/shop.js/pull/7.diff",
    ],
)
def test_a_pasted_url_becomes_canonical(pasted):
    url = "https://github.com/acme/shop.js/pull/7"
    assert Link.parse(pasted) == (url, "github.com", "acme", "shop.js", "pull", 7)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "#7",
        "https://github.com/acme/shop",
        "https://github.com/acme/shop/issues/0",
        "https://github.com/acme/../issues/1",
        "https://github.com:port/acme/shop/issues/1",
        "ftp://github.com/acme/shop/issues/1",
        "https://user:secret@github.com/acme/shop/issues/1",
        "https://[secret/acme/shop/issues/1",
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(url):
    with pytest.raises(InputError) as raised:
        Link.parse(url)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("remote", "host"),
    [
        ("git@github.com:acme/shop.git", "github.com"),
        ("ssh://git@ssh.github.com:443/acme/shop", "github.com"),
        (f"ssh://git@{SERVER}:2222/acme/shop.git", SERVER),
        (f"https://user:secret@{SERVER}:8443/acme/shop.git/", f"{SERVER}:8443"),
        ("file:///acme/shop", None),
        ("../acme/shop", None),
        ("C:/acme/shop", None),
    ],
)
def test_a_remote_names_its_host_and_repository(remote, host):
    assert Home.of_remote(remote) == (host and (host, "acme/shop"))


@pytest.mark.parametrize(
    ("origin", "env", "host", "api", "token"),
    [
        ("github.com", {}, "github.com", "api.github.com", "cloud"),
        (SERVER, {}, "github.com", "api.github.com", "cloud"),
        (SERVER, {}, SERVER, f"{SERVER}/api/v3", "server"),
        ("acme.ghe.com", {}, "acme.ghe.com", "api.acme.ghe.com", "cloud"),
        ("acme.ghe.com", {}, "github.com", "api.github.com", ""),
        ("github.com", {"GH_HOST": SERVER}, SERVER, f"{SERVER}/api/v3", "server"),
        (SERVER, {"GITHUB_SERVER_URL": f"https://{SERVER}"}, "github.com", "api.github.com", ""),
        (SERVER, {"GITHUB_SERVER_URL": "https://github.com"}, "github.com", "api.github.com", "cloud"),
        (SERVER, {}, "mirror.example.com", "mirror.example.com/api/v3", ""),
    ],
)
def test_each_host_has_its_api_and_only_its_own_token(repo, monkeypatch, origin, env, host, api, token):
    repo.git("remote", "add", "origin", f"git@{origin}:acme/shop.git")
    repo.git("remote", "add", "mirror", "git@mirror.example.com:acme/shop.git")
    for name, value in {"GH_TOKEN": "cloud", "GH_ENTERPRISE_TOKEN": "server", **env}.items():
        monkeypatch.setenv(name, value)
    site = Sites(Checkout.find(str(repo.path))).find(host)
    assert (site.api, site.token()[0]) == (f"https://{api}", token)


def test_a_host_that_nothing_names_is_not_contacted(github, stranger):
    with pytest.raises(InputError, match="not contacted"):
        github.issue(stranger.issue())
    assert not stranger.requests


def test_without_a_variable_the_token_comes_from_gh_or_is_left_out(fake, connect, offline, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    monkeypatch.delenv("GITHUB_API_URL")
    url = fake.issue()
    connect().issue(url)
    offline.gh_login(Link.parse(url).host, fake.token)
    connect().issue(url)
    assert [request.token for request in fake.requests] == ["", fake.token]
    assert fake.requests[0].path.startswith("/api/v3/")


@pytest.mark.parametrize(
    ("name", "value"), [("GITHUB_TOKEN", "secret\nmore"), ("GITHUB_API_URL", "http://secret@127.0.0.1")]
)
def test_a_malformed_variable_is_named_and_not_shown(fake, connect, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=name) as raised:
        connect().issue(fake.issue())
    assert "secret" not in str(raised.value)
