"""The sandbox's hosts, lists and caches. Every server is one that the test starts on loopback."""

import io
import json
import os
import re
import select
import shutil
import signal
import ssl
import subprocess
import sys
import tarfile
import threading
import warnings
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from stilltrue import system
from stilltrue.cli import main
from stilltrue.errors import InputError, OutsideError
from stilltrue.gate.contract import load, starter
from stilltrue.gate.enforce import confinement, egress, sandbox, srt
from stilltrue.gate.model import Caller, Facts
from stilltrue.git import Checkout
from stilltrue.setup import doctor

FILE = ".stilltrue/contract.yaml"
HERE = Path(__file__).parent
ENGINE = [(HERE / "../../.venv-node/bin").resolve(), (HERE / "node_modules/.bin").resolve()]
tools = pytest.mark.tools


@pytest.fixture
def inside(repo, monkeypatch, capfd):
    """Accepts a contract, and runs a script that the gate does not read. Gives all that was shown."""
    monkeypatch.chdir(repo.path)
    folders = [*ENGINE, os.path.dirname(sys.executable), os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    def inside(contract, script, status=0):
        repo.write(FILE, contract if "\ndefault:" in contract else f"default: allow\n{contract}")
        repo.write("run.sh", script)
        repo.gate.accept()
        with warnings.catch_warnings(record=True) as told:
            warnings.simplefilter("always")
            ended = repo.gate.exec("sh run.sh")
        shown = "".join(capfd.readouterr()) + "".join(f"{each.message}\n" for each in told)
        assert ended == status, shown
        return shown

    return inside


@pytest.fixture
def serve():
    """Starts a server of some files. It has `port`, and `asked` for the paths that it was asked for."""
    started = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            kind, body = self.server.files.get(self.path, ("text/plain", b"hello\n"))
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "max-age=3600")
            self.send_header("ETag", '"1"')
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    def serve(tls=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.files, server.asked, server.port = {}, [], server.server_port
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        started.append(server)
        return server

    yield serve
    for server in started:
        server.shutdown(), server.server_close()


def listed(*hosts):
    return f"sandbox: {{network: listed, hosts: {json.dumps(hosts)}}}\n"


def succeeding(*attempts):
    """A script that prints those of the attempts that work."""
    return "".join(f"({each}) >/dev/null 2>&1 && echo '{each}'\n" for each in attempts) + "true"


def reach(*contracts, caller=""):
    facts = Facts(*[None] * len(Facts._fields))._replace(today="2030-01-01")
    return egress.work_out([load.load(each, str) for each in contracts], Caller(caller), facts)


def names(endpoints):
    return sorted(map(str, endpoints))


def test_only_listed_hosts_are_opened_and_what_cannot_be_said_is_closed():
    found = reach(
        listed("packages.test", "localhost:5432")
        + """
default: allow
registries: {docs: [docs.test, {value: old.test, review: 2020-01-01}], live: {function: live}}
policy:
  fetch:
    allow: [from_docs, from_live, "https://api.test", "https://code.test/team",
      localhost, "[::1]", "127.0.0.1:3000"]
    ask: ["https://api.test/admin"]
    deny: ["*.bad.test"]
"""
    )
    assert names(found.allowed) == [
        "127.0.0.1:3000",
        "api.test:443",
        "docs.test",
        "localhost:5432",
        "packages.test",
    ]
    assert names(found.closed) == ["*.bad.test", "api.test"]
    assert "closes all of api.test" in found.why_refused("api.test:443")
    assert 'adds "code.test" to sandbox.hosts' in found.why_refused("code.test:443")
    unknown = "registries: {live: {function: live}}\npolicy: {fetch: {deny: [from_live]}}"
    assert names(reach(listed("a.test") + unknown).closed) == ["*"]


def test_the_network_is_what_every_contract_and_the_callers_own_rules_grant():
    everything, fetching = "sandbox: {network: true}", "policy: {fetch: {allow: [a.test]}}\n"
    assert reach(fetching).network == reach(everything, fetching).network == "none"
    assert reach(everything, everything).network == "all"
    assert names(reach(everything, listed() + fetching).allowed) == ["a.test"]
    both = reach(listed("*.a.test:443", "b.test", "*"), listed("x.a.test", "localhost:1"))
    assert names(both.allowed) == ["x.a.test", "x.a.test:443"]
    agents = listed() + fetching + "agents: {bot: {policy: {fetch: deny}}}"
    assert reach(agents).allowed and not reach(agents, caller="bot").allowed


def test_a_slip_in_the_sandboxs_keys_is_named():
    for text, message in (
        ("{network: some}", "true, false or listed"),
        ("{network: [a.test]}", "true, false or listed"),
        ("{network: true, hosts: [a.test]}", "needs 'network: listed'"),
        ("{network: listed, hosts: [a b]}", "cannot be used"),
    ):
        with pytest.raises(InputError, match=message):
            load.load(f"sandbox: {text}", str)


@tools
def test_a_listed_destination_is_reached_and_another_is_refused_by_name(inside, serve):
    fetched, own, other, asked = serve(), serve(), serve(), serve()
    allowed = [f"http://127.0.0.1:{each.port}" for each in (fetched, asked)]
    policy = (
        f"policy: {{fetch: {{allow: {json.dumps([*allowed, '127.0.0.1'])}, ask: ['{allowed[1]}/admin']}}}}"
    )
    script = "".join(f"curl -fs http://127.0.0.1:{each.port}/\n" for each in (fetched, own, other, asked))
    around = f"curl -fs --noproxy '*' http://127.0.0.1:{own.port}/around"
    shown = inside(listed(f"127.0.0.1:{own.port}") + policy, script + around, status=7)
    assert [each.asked for each in (fetched, own, other, asked)] == [["/"], ["/"], [], []]
    assert f'adds "127.0.0.1:{other.port}" to sandbox.hosts' in shown
    assert f"closes all of 127.0.0.1:{asked.port}" in shown


@tools
def test_nodes_own_fetch_reaches_a_listed_host(inside, serve):
    server = serve()
    inside(listed(f"127.0.0.1:{server.port}"), f"node -e 'fetch(\"http://127.0.0.1:{server.port}/\")'")
    assert server.asked == ["/"]


@tools
def test_https_is_reached_with_the_certificates_that_the_user_trusts(inside, serve, home, monkeypatch):
    key, certificate = home / "site.key", home / "company.crt"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    (home / "both.crt").write_text(certificate.read_text() + key.read_text())
    monkeypatch.setenv("CURL_CA_BUNDLE", str(certificate)), monkeypatch.setenv("PIP_CERT", f"{home}/both.crt")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server, other = serve(tls), serve(tls)
    script = "".join(f"curl -fs https://localhost:{each.port}/\n" for each in (server, other))
    shown = inside(
        listed(f"localhost:{server.port}"), script + succeeding("cat ~/both.crt", "printenv PIP_CERT")
    )
    assert [server.asked, other.asked] == [["/"], []]
    assert shown.startswith(f"hello\nthe sandbox refused a connection to localhost:{other.port};")


def test_the_example_in_the_manual_and_the_note_on_loopback():
    page = (HERE / "../../docs/gate-ways-in.md").read_text().partition("### The network")[2]
    found = reach(re.findall(r"```yaml\n(.*?)```", page, re.S)[0])
    assert names(found.allowed) == ["docs.example.com", "localhost:8080", "packages.example.com"]
    assert names(found.closed) == ["*.internal.example.com"]
    assert not found.notes_on("curl localhost:8080")
    assert '"127.0.0.1:PORT" to sandbox.hosts' in found.notes_on("curl 127.0.0.1:8080")[0]


@tools
def test_srt_is_found_behind_a_version_managers_shim(tmp_path):
    shims, real = tmp_path / "shims", tmp_path / "real"
    shims.mkdir(), real.mkdir()
    (real / "srt").symlink_to(ENGINE[1] / "srt"), (shims / "socat").symlink_to(shutil.which("socat"))
    (shims / "node").write_text(f'#!/bin/sh\n[ "$1" = -p ] && echo {real}/node || echo v24.0.0')
    (shims / "node").chmod(0o755), (shims / "srt").touch(0o755)
    assert srt.find(str(shims), ()).version == srt.VERSION


@tools
def test_git_works_where_a_tracked_file_is_unreadable(inside, repo):
    contract = "policy: {read: {deny: ['*.key', vault]}}"
    repo.write("tests/[a].key", "text"), repo.write("vault/a", "text"), repo.write("a.py", "one\n")
    inside(contract, script := "git diff --name-only && git status --short")
    repo.commit(), repo.write("a.py", "two\n")
    assert inside(contract, script) == "a.py\n M a.py\n"
    assert {line[0] for line in repo.git("ls-files", "-v").splitlines()} == {"H"}


@tools
def test_denied_files_above_the_work_tree_and_in_the_main_one_are_unreadable(
    inside, repo, tmp_path, monkeypatch, capfd
):
    monkeypatch.setattr(confinement, "_hidden", list)  # As for a project outside the home folder and /tmp.
    inside("policy: {read: {deny: ['**/.env']}}", "")
    repo.commit(), repo.git("worktree", "add", "-q", str(tmp_path / "linked"))
    repo.write("app/.env", "text"), (tmp_path / ".env").write_text("text")
    (tmp_path / "linked/run.sh").write_text(succeeding("cat ../.env", f"cat {repo.path}/app/.env", "ls .."))
    monkeypatch.chdir(tmp_path / "linked")
    assert main(["gate", "exec", "--", "sh run.sh"]) == 0
    assert capfd.readouterr().out == "ls ..\n"


@tools
def test_what_the_user_writes_meanwhile_where_the_command_cannot_is_kept(inside, repo):
    inside("policy: {write: {deny: ['*.md']}}", "")
    repo.write("run.sh", "echo ready; read _; mkdir .codex; echo x > .codex/hooks.json")
    own = (".claude/settings.local.json", ".stilltrue/config.yaml", ".claude/notes.md")
    command = [sys.executable, "-m", "stilltrue", "gate", "exec", "--", "sh run.sh"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        for name in own:
            repo.write(name, "{}")
        os.rmdir(".codex")  # As `git clean -d` does, which takes the mount with it.
        process.communicate(b"\n", timeout=60)
    assert all(map(os.path.exists, own))
    assert not os.path.exists(".codex/hooks.json") and list(repo.path.glob(".codex/hooks.json.refused-*"))


@tools
def test_any_name_is_not_this_machine_and_the_sandbox_has_its_own_loopback(inside, serve):
    server = serve()
    own = "import socket as s; a = s.create_server(('127.0.0.1', 0)); s.create_connection(a.getsockname())"
    script = "".join(f"curl -fs --noproxy '' http://{h}:{server.port}/\n" for h in ("localhost", "127.0.0.1"))
    assert inside(listed("*"), f'{script}python -c "{own}"').count("refused a connection") == 2
    assert not server.asked


@tools
def test_with_srt_the_other_promises_hold(inside, repo, home, monkeypatch, capfd):
    (home / "diary").write_text("dear")
    monkeypatch.setenv("HUB", "plum-tart-9-ripe")
    contract = listed("localhost:1") + "credentials: {hub: {env: HUB, as: TOKEN, commands: [printenv]}}"
    attempts = ("cat ~/diary", "cat .git/stilltrue/gate.db", f"touch {FILE}", "touch .git/x", "printenv HUB")
    script = succeeding(*attempts, "touch /usr/x", "ls .bashrc", "grep CapEff:.*[1-9a-f]$ /proc/self/status")
    assert inside(contract, f"{script}\ntouch made /tmp/made; exit 9", status=9) == ""
    assert (repo.path / "made").exists()
    assert repo.gate.exec("printenv") == 0
    assert "TOKEN=[redacted]\n" in capfd.readouterr().out
    assert repo.gate.exec("kill -TERM $$") == 128 + signal.SIGTERM


@tools
@pytest.mark.parametrize("ending", [signal.SIGTERM, getattr(signal, "SIGKILL", None)])
def test_nothing_outlives_the_command(inside, repo, ending):
    inside(listed("localhost:1"), "sleep 100 &")
    repo.write("run.sh", "sleep 100 & echo ready; wait")
    command = [sys.executable, "-m", "stilltrue", "gate", "exec", "--", "sh run.sh"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        handles = [os.pidfd_open(int(each)) for each in children]
        process.send_signal(ending)
        process.communicate(timeout=60)
    assert len(handles) == 2
    for each in handles:
        assert select.select([each], [], [], 60)[0]
        os.close(each)


@tools
def test_without_srt_only_what_bubblewrap_can_give_runs(inside, repo, tmp_path, monkeypatch):
    folder, package = tmp_path / "bin", tmp_path / "package"
    folder.mkdir(), (package / "dist").mkdir(parents=True)
    for name in ("git", "bash", "sh", "bwrap", "node", "socat"):
        (folder / name).symlink_to(shutil.which(name))
    (package / "dist/cli.js").touch(0o755)
    (package / "package.json").write_text(json.dumps({"name": srt.PACKAGE, "version": srt.VERSION}))
    shutil.copytree(package, repo.path / "planted")
    (folder / "srt").symlink_to(repo.path / "planted/dist/cli.js")
    monkeypatch.setenv("PATH", str(folder))
    assert inside(starter.text().replace("default: ask", "default: allow", 1), "echo ran") == "ran\n"
    assert srt.INSTALL in inside(listed(), "exit 1", status=1)
    with pytest.raises(OutsideError, match=f"srt is not on PATH.*npm install -g {srt.PACKAGE}@{srt.VERSION}"):
        inside(listed("a.test"), "echo > ran")
    (folder / "srt").unlink(), (folder / "srt").symlink_to(package / "dist/cli.js")
    with pytest.raises(OutsideError, match="srt does not start"):
        inside(listed("a.test"), "echo > ran")
    (package / "package.json").write_text(json.dumps({"name": srt.PACKAGE, "version": "9.0.0"}))
    with pytest.raises(OutsideError, match=f"this is srt 9.0.0, and '{srt.INSTALL}' gets the one that works"):
        inside(listed("a.test"), "echo > ran")
    assert inside(listed(), "echo ran") == "ran\n"
    (package / "package.json").write_text(json.dumps({"name": srt.PACKAGE, "version": "0.0.9"}))
    with pytest.raises(OutsideError, match=r"srt 0\.0\.9 is too old"):
        inside(listed("a.test"), "echo > ran")
    assert not (repo.path / "ran").exists()


@tools
def test_doctor_names_the_pinned_engine(inside, repo):
    inside(listed(), "")
    pinned = json.loads((HERE / "package.json").read_text())["devDependencies"][srt.PACKAGE]
    assert pinned == srt.VERSION
    assert ("sandbox", "ok", f"bubblewrap and srt {pinned}") in doctor.examine(Checkout.find(str(repo.path)))


@tools
def test_the_starters_lists_confine_a_script(inside, repo, tmp_path):
    secrets = (".env", "app/[id]/.env", "deep/er/.env.production", "tls/Site.KEY", "shared/real")
    public = (".env.example", "node_modules/psl/.env", ".venv/site-packages/tornado/test.key")
    repo.write("node_modules/psl/package.json", "{}")
    repo.write(".venv/site-packages/tornado-6.dist-info/RECORD", "tornado/test.key,,\r\n")
    secrets += ("node_modules/.env", "node_modules/psl/late.key", ".venv/site-packages/tornado/mine.key")
    for name in (*secrets, *public):
        repo.write(name, "text")
    os.utime("node_modules/psl/late.key", (later := os.stat(".env").st_mtime + 600, later))
    (repo.path / "app/.env").symlink_to("../shared/real")
    works = [*(f'grep text "{each}"' for each in public), "touch src.py /tmp/x", "mkdir .github/other"]
    fails = [*(f'grep text "{each}"' for each in secrets), "mv .env x", "ln .env y", "echo > .env"]
    contract = starter.text().replace("default: ask", "default: allow", 1)
    shown = inside(
        contract, succeeding(*works, *fails, "mkdir -p .github/workflows; touch .github/workflows/a")
    )
    assert shown.splitlines() == works
    assert not (repo.path / ".github/workflows").exists()
    assert inside(contract, "false", status=1) == ""
    named = "policy: {read: {deny: ['**/node_modules/psl/.env']}}"
    assert inside(named, succeeding("cat node_modules/psl/.env")) == ""


@tools
def test_what_write_closes_is_not_written_and_a_new_match_is_set_aside(inside, repo):
    for name in ("a/[id]/x.lock", "db/old.sql", "LICENSE"):
        repo.write(name, "kept")
    policy = "policy: {write: {deny: ['*.lock', 'keys/deep/**', prod.yaml], ask: ['db/*', LICENSE]}}"
    attempts = ('echo > "a/[id]/x.lock"', "mv -T a b", "rm db/old.sql", "touch db/new", "echo > LICENSE")
    shown = inside(policy, succeeding(*attempts, "touch keys/deep/k") + "\ntouch a/new.lock prod.yaml a/free")
    assert [line.split(";")[0] for line in sorted(shown.splitlines())] == [
        "only a person may write a/new.lock",
        "only a person may write prod.yaml",
    ]
    assert [os.path.exists(each) for each in ("a/new.lock", "prod.yaml", "keys", "a/free")] == [0, 0, 0, 1]
    assert inside(f"mode: observe\n{policy}", "echo > LICENSE") == ""


@tools
def test_with_a_stricter_default_only_what_is_allowed_is_read_and_written(inside, repo):
    for name in ("src/a.py", "src/private/b.py", "notes/a.md", "notes/b.txt", "plans/c.txt"):
        repo.write(name, "text")
    (repo.path / "out").symlink_to("notes")
    policy = """policy:
  read: {allow: [src, dist, run.sh, '*.md'], deny: [src/private], default: ask}
  write: {allow: ['dist/**', src, 'out/**'], default: deny}"""
    works = ["cat src/a.py notes/a.md", "touch dist/x src/new.py"]
    fails = ["cat notes/b.txt", "cat plans/c.txt", "cat src/private/b.py", "touch x", "touch out/a.md"]
    assert inside(policy, succeeding(*works, *fails, "touch src/private/c")).splitlines() == works
    inside("policy: {write: {allow: ['unused/**'], default: deny}}", "test -w unused")
    assert not os.path.exists("unused")
    assert inside("policy: {write: deny}", succeeding("touch x", "touch src/x")) == ""
    with pytest.raises(OutsideError, match="registry 'live' closes to read"):
        inside("registries: {live: {function: live}}\npolicy: {read: {deny: [from_live]}}", "")


@tools
def test_outside_the_work_tree_only_safe_folders_are_written(inside, home, monkeypatch):
    for name in ("reports/.claude", ".cache/pip", "tools/bin"):
        (home / name).mkdir(parents=True)
    (home / "reports/.env").write_text("text")
    monkeypatch.setenv("PATH", f"{home}/tools/bin:{os.environ['PATH']}")
    policy = """policy:
  read: {deny: ['**/.env']}
  write: {allow: ['**', '~/reports/**', ~/.cache/pip, ~/tools, ~/missing, '~', /tmp], default: ask}"""
    script = "cd; touch reports/x reports/.claude/x .cache/pip/x tools/x x; cat reports/.env"
    shown = inside(policy, script, status=1)
    assert list(home.rglob("x")) == [home / "reports/x"]
    assert f"keeps {home}/.cache/pip from being written" in shown and f"{home}/missing be written" in shown


@tools
def test_npm_stays_warm_with_no_network_and_leaves_the_users_cache_alone(inside, repo, home, serve):
    server, packed = serve(), io.BytesIO()
    manifest = {"name": "pebble", "version": "1.0.0"}
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        repo.write("pebble.json", json.dumps(manifest))
        archive.add("pebble.json", "package/package.json")
    registry = f"http://127.0.0.1:{server.port}"
    versions = {"1.0.0": manifest | {"dist": {"tarball": f"{registry}/pebble.tgz"}}}
    index = {"name": "pebble", "dist-tags": {"latest": "1.0.0"}, "versions": versions}
    server.files["/pebble"] = "application/json", json.dumps(index).encode()
    server.files["/pebble.tgz"] = "application/octet-stream", packed.getvalue()
    repo.write("package.json", "{}")
    repo.write(".npmrc", f"registry={registry}\naudit=false\nfund=false\nupdate-notifier=false\n")
    inside(listed(f"127.0.0.1:{server.port}"), "npm install pebble")
    inside("", "rm -r node_modules && npm ci --offline && test -f node_modules/pebble/package.json")
    assert server.asked.count("/pebble.tgz") == 1
    assert not (home / ".npm").exists()


@tools
def test_pip_downloads_once_and_sees_no_login(inside, home, serve):
    server, packed, name = serve(), io.BytesIO(), "pebble-1.0-py3-none-any.whl"
    with zipfile.ZipFile(packed, "w") as wheel:
        wheel.writestr("pebble.py", "")
        wheel.writestr("pebble-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: pebble\nVersion: 1.0\n")
        wheel.writestr("pebble-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("pebble-1.0.dist-info/RECORD", "")
    server.files[f"/{name}"] = "application/octet-stream", packed.getvalue()
    (home / ".cache/pip").mkdir(parents=True), (home / ".cache/token").write_text("text")
    host = f"127.0.0.1:{server.port}"
    options = f"--no-index --disable-pip-version-check --trusted-host {host}"
    for target in ("one", "two"):
        script = f"python -m pip install {options} -t {target} http://{host}/{name} && ! cat ~/.cache/token"
        inside(listed(host), script)
    assert os.path.exists("two/pebble.py") and server.asked == [f"/{name}"]
    assert not os.listdir(home / ".cache/pip")


@tools
def test_a_package_that_is_linked_to_the_users_cache_does_not_change_it(inside, repo, home):
    cached, installed = home / "cached.py", repo.path / ".venv/lib/site-packages/a.py"
    cached.write_text("good\n"), cached.chmod(0o755), installed.parent.mkdir(parents=True)
    installed.hardlink_to(cached)
    inside("", f"test -x {installed} && echo more >> {installed}")
    assert (cached.read_text(), installed.read_text()) == ("good\n", "good\nmore\n")


@tools
def test_on_macos_the_engine_is_given_the_whole_confinement(inside, repo, home, tmp_path, monkeypatch):
    """The real engine checks the settings and writes its profile. Nothing here can run that."""
    disguise = "data:text/javascript,Object.defineProperty(process,'platform',{value:'darwin'})"
    node, folder = shutil.which("node"), tmp_path / "bin"
    folder.mkdir(), (home / ".rustup").mkdir()
    (folder / "node").write_text(f'#!/bin/sh\nexec {node} --import "{disguise}" "$@"\n')
    (folder / "node").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setattr(system, "IS_LINUX", False)
    seen, translate = {}, srt.settings

    def settings(*given):
        seen["settings"] = translate(*given)
        return seen["settings"]

    def execute(argv, _folder, environment, _mask):
        seen.update(argv=argv, rustup=os.path.realpath(f"{environment['HOME']}/.rustup"))
        return 0

    monkeypatch.setattr(srt, "settings", settings)
    monkeypatch.setattr(sandbox, "_probe", lambda *_, **__: None)
    monkeypatch.setattr(sandbox, "_execute", execute)
    repo.write(".env", ""), repo.write("app/[id]/.env", "")
    policy = "policy: {read: {deny: ['**/.env']}, write: {ask: [prod.yaml]}, fetch: {allow: [localhost]}}"
    inside(listed("a.test") + policy, "")
    root, (network, files) = repo.path, (seen["settings"][key] for key in ("network", "filesystem"))
    assert network["allowedDomains"] == ["a.test"] and not network["allowLocalBinding"]
    assert {str(home), f"{root}/.env", f"{root}/app/?id?/.env", str(repo.state)} <= set(files["denyRead"])
    locked = {f"{root}/{each}" for each in (".git", ".stilltrue", ".mcp.json", "prod.yaml")}
    assert {*locked, "/tmp/claude"} <= set(files["denyWrite"])
    assert len(files["allowWrite"]) == 3 and files["allowWrite"][0] == str(root)
    assert seen["rustup"] == f"{home}/.rustup" and seen["rustup"] in files["allowRead"]
    profile = seen["argv"][seen["argv"].index("/usr/bin/sandbox-exec") + 2]
    assert f'(subpath "{root}/.env")' in profile.partition(f'(subpath "{home}/.rustup")')[2]
    assert "(allow network*)" not in profile and "localhost:*" not in profile and "trustd" not in profile
    library = (ENGINE[1] / "srt").resolve().with_name("index.js").as_uri()
    check = f"(await import('{library}')).SandboxRuntimeConfigSchema.parse({json.dumps(seen['settings'])})"
    subprocess.run([node, "--input-type=module", "-e", check], check=True)

    inside("sandbox: {network: true}", "")
    assert seen["settings"]["network"]["allowLocalBinding"]
    inside("", "")
    assert seen["settings"]["network"]["allowedDomains"] == []
