"""Generated settings files: adding our entries changes nothing else, and removing them undoes it."""

import json
import random
import tomllib

import pytest

from stilltrue.errors import InputError
from stilltrue.hosts import HOSTS
from stilltrue.setup import hostfiles
from stilltrue.setup.commands import SERVER
from stilltrue.setup.jsonc import JsonText
from stilltrue.setup.scopes import Target

pytestmark = pytest.mark.fuzz

GAPS = ["", "", "", " ", "\n", "\r\n\t", " // c,}\n", " // c\r\n", '/* "] */', "/**/"]
KEYS = ["hooks", "mcpServers", "BeforeTool", "stop", "version", "command", "a", "//", '"', "\u2028"]
SCALARS = [None, 1, -0.5, True, "", "/* a", "a\\", "http://a", "\xe9", "}"]
TOML = [
    *("# note", "", "a = 1", "b = '''\n[mcp_servers.stilltrue]\n'''", "[other]", "[[rows]]", "[mcp_servers]"),
    *("[mcp_servers.x]", 'command = "x" # why', "mcp_servers = {}", 'mcp_servers = {x = {command = "x"}}'),
    *('mcp_servers.y.command = "y"', "[mcp_servers.x.env]", "mcp_servers = 1", '["mcp_servers".z]'),
]


def target(name):
    return Target(HOSTS[name], HOSTS[name].hooks_file, HOSTS[name].servers_files, SERVER)


def tokens(rng, depth):
    if depth == 0 or (depth < 4 and rng.random() < 0.2):
        return [json.dumps(rng.choice(SCALARS), ensure_ascii=False)]
    is_list, inside = depth < 4 and rng.random() < (0.7 if depth == 2 else 0.15), []
    for key in rng.sample(KEYS, rng.randrange(4)):
        inside += [",", *([] if is_list else [json.dumps(key), ":"]), *tokens(rng, depth - 1)]
    return ["[", *inside[1:], "]"] if is_list else ["{", *inside[1:], "}"]


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], each) for key, each in part.items())
    return whole[: len(part)] == part if isinstance(part, list) else whole == part


@pytest.mark.parametrize("name", ["gemini", "cursor"])
def test_json_keeps_its_values_and_comments(name):
    rng, host, edited = random.Random(name), target(name), 0
    for _ in range(60):
        plain = tokens(rng, 4)
        text, meant = "".join(token + rng.choice(GAPS) for token in plain), json.loads("".join(plain))
        assert JsonText(text, "a", comments=True).get(()) == meant
        try:
            added = hostfiles.added(host, host.hooks_file, text)
        except InputError:
            continue
        edited += 1
        found = JsonText(added, "a", comments=True).get(())
        assert holds(found, {key: each for key, each in meant.items() if (key, each) != ("version", None)}), (
            text
        )
        assert hostfiles.added(host, host.hooks_file, added) == added
        assert hostfiles.removed(host, host.hooks_file, added, text) == text
        elsewhere = hostfiles.removed(host, host.hooks_file, added) or ""
        assert "stilltrue" not in elsewhere
        assert all(elsewhere.count(gap) == text.count(gap) for gap in ("// c", '/* "] */', "/**/")), text
    assert edited > 20


def test_damaged_json_is_read_as_the_standard_library_reads_it():
    rng = random.Random(0)
    for _ in range(2000):
        text = " ".join(tokens(rng, 4))
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(["", *'"\\{}[],:\n\xa0', "/*", "//"]) + text[at + rng.randrange(2) :]
        try:
            expected = json.loads(text)
        except ValueError:
            with pytest.raises(InputError, match=r"a, line \d+: not JSON"):
                JsonText(text, "a", comments=False)
        else:
            assert JsonText(text, "a", comments=True).get(()) == expected


def test_toml_gains_and_loses_only_our_server():
    rng, host, path = random.Random(0), target("codex"), ".codex/config.toml"
    for _ in range(600):
        text = "\n".join(rng.sample(TOML, rng.randrange(6))) + rng.choice(["", "\n"])
        text = text.replace("\n", rng.choice(["\n", "\r\n"]))
        try:
            added = hostfiles.added(host, path, text)
        except InputError:
            continue
        before = tomllib.loads(text)
        servers = before.get("mcp_servers", {})
        assert tomllib.loads(added) == before | {"mcp_servers": servers | {"stilltrue": SERVER}}, text
        assert hostfiles.removed(host, path, added, text) == text
        after = tomllib.loads(hostfiles.removed(host, path, added) or "")
        assert {"mcp_servers": {}} | after == {"mcp_servers": {}} | before, text
