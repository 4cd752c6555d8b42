"""Who is answered, and how much they may ask."""

import re
import signal
import socket
import subprocess
import sys
import threading
import webbrowser
from urllib.request import ProxyHandler, build_opener

import pytest

from stilltrue.web import Server, routes, server


def test_it_listens_on_loopback_with_a_new_token_for_each_launch(repo, site):
    with Server(str(repo.path)) as again:
        assert again.site.token != site.server.site.token
        assert again.socket.getsockname()[0] == "127.0.0.1"
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/#token=[\w-]{43}", again.link)


def test_no_route_answers_without_the_token(site):
    statuses = {site.send("POST", f"/api/{name}", b"{}", Authorization=None)[0] for name in routes.ROUTES}
    assert statuses == {401}


def test_a_request_that_is_not_the_pages_own_changes_nothing(repo, site):
    body = f'{{"id": "{repo.remember("Charges time out")}"}}'.encode()
    for headers, status in (
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Bearer é"}, 401),
        ({"Host": f"shop.example:{site.port}", "Origin": f"http://shop.example:{site.port}"}, 403),
        ({"Host": None}, 403),
        ({"Origin": None}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Content_Type": "text/plain"}, 415),
    ):
        assert site.send("POST", "/api/forget", body, **headers)[0] == status, headers
    assert site.send("GET", "/api/forget")[0] == 404
    assert site.send("OPTIONS", "/api/forget")[0] == 501
    assert site.send("GET", "/", Host="shop.example", Origin=None)[0] == 403
    assert repo.texts() == {"Charges time out"}


def test_requests_are_bounded(site):
    lengths = (server.MAX_BYTES + 1, "9" * 5000, -1, None)
    statuses = [site.send("POST", "/api/overview", Content_Length=each)[0] for each in lengths]
    assert statuses == [413, 413, 411, 411]


def test_connections_are_bounded(repo, monkeypatch, request):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 1)
    site = request.getfixturevalue("site")
    address = ("127.0.0.1", site.port)
    with socket.create_connection(address, 30) as first, socket.create_connection(address, 30) as second:
        assert second.recv(1) == b""
        first.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert first.recv(12) == b"HTTP/1.0 403"


def test_a_body_that_does_not_fit_the_route_is_refused(site):
    for route, body in (
        *(("memory", each) for each in (b"", b"[]", b"{}", b"\xff", b"[" * 100_000, b'{"id": 1}')),
        ("memory", b'{"id": "abcd", "repository": "x"}'),
        ("task", b'{"name": "\\ud800"}'),
        ("revise", b'{"id": "abcd", "cite": [1]}'),
        ("gate_log", b'{"last": 99999999999999999999}'),
    ):
        assert site.send("POST", f"/api/{route}", body)[0] == 400, body[:50]


def test_only_the_pages_files_are_served_and_under_a_strict_policy(site):
    status, headers, body = site.send("GET", "/", Origin=None, Authorization=None)
    policy = headers["Content-Security-Policy"]
    assert (status, headers["X-Content-Type-Options"]) == (200, "nosniff")
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert site.server.site.token.encode() not in body
    assert {site.send("GET", path)[0] for path in ("/../server.py", "/%2e%2e/server.py", "/views")} == {404}


def test_the_page_parses_no_markup_and_names_no_other_site(site):
    for path, asset in site.server.site.assets.items():
        text = asset.data.decode().replace("http://www.w3.org/2000/svg", "")
        assert not re.search(r"https?://|(inner|outer|Adjacent)HTML|DOMParser|eval\(|<script>", text), path


def test_an_unexpected_failure_is_told_to_the_page_and_to_the_terminal(site, monkeypatch, capsys):
    monkeypatch.setitem(routes.ROUTES, "overview", lambda repository: 1 / 0)
    assert "unexpected ZeroDivisionError" in site.reply("overview")["error"]
    assert "Traceback" in capsys.readouterr().err


@pytest.mark.parametrize("variable", ["STILLTRUE_AGENT", "STILLTRUE_SESSION", "STILLTRUE_GATE_TOKEN"])
def test_it_does_not_start_for_an_agent(cli, monkeypatch, variable):
    monkeypatch.setenv(variable, "claude")
    ran = cli("ui")
    assert (ran.status, ran.out, variable in ran.err) == (2, "", True)


def test_the_gate_denies_it_whatever_the_contract_allows(repo):
    repo.write(".stilltrue/contract.yaml", "default: allow\n")
    commands = ("stilltrue ui", "env -u STILLTRUE_AGENT stilltrue ui --port 0 &", "python -m stilltrue ui")
    assert {repo.gate.check("shell", {"command": each}).decision for each in commands} == {"deny"}


def test_a_port_that_cannot_be_used_is_named(cli, site):
    assert "try another --port" in cli("ui", "--port", site.port).err
    assert cli("ui", "--port", 70000).status == 2


def test_the_command_prints_the_link_and_stops_on_ctrl_c(repo):
    # A test run in the background passes on an ignored SIGINT.
    code = (
        "import signal, sys; from stilltrue.cli import main; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); sys.exit(main(['ui']))"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=repo.path, stdout=subprocess.PIPE) as process:
        try:
            with build_opener(ProxyHandler({})).open(process.stdout.readline().decode().strip()) as page:
                assert b"<title>stilltrue" in page.read()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


@pytest.mark.parametrize("has_browser", [True, False])
def test_open_hands_the_link_to_a_browser_or_says_that_there_is_none(cli, monkeypatch, has_browser):
    opened, before = [], set(threading.enumerate())
    monkeypatch.setattr(webbrowser, "open", lambda link: opened.append(link) or has_browser)
    monkeypatch.setattr(
        Server, "serve_forever", lambda _: [t.join() for t in {*threading.enumerate()} - before]
    )
    assert (cli("ui").status, opened) == (0, [])
    ran = cli("ui", "--open")
    assert (ran.status, opened, "no browser" in ran.err) == (0, [ran.out.strip()], not has_browser)


def test_outside_a_repository_the_folder_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert f"{tmp_path} is not in a git repository" in cli("ui").err
