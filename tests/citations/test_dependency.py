"""Citations of a dependency in a repository: which package they mean, and when they go stale."""

import json
import subprocess

import pytest

import stilltrue
from stilltrue.citations import Citations, Target, dependency, manifests
from stilltrue.citations.cache import ResultCache
from stilltrue.citations.evidence import upgrading
from stilltrue.citations.files import Files
from stilltrue.citations.other_anchors import Declared, DependencyAnchor
from stilltrue.git import Checkout, CommitTree, WorkTree


def workspace(repo, web="18.3.1", api="17.0.2", asked="catalog:"):
    repo.write("package.json", '{"devDependencies": {"eslint": "9.0.0"}}')
    repo.write("pnpm-workspace.yaml", "packages: [web, api]\ncatalog: {react: '>=17'}\n")
    repo.write("web/package.json", json.dumps({"dependencies": {"react": asked}}))
    repo.write("api/package.json", '{"dependencies": {"react": "^17", "koa": "^2"}}')
    locked = {
        name: {"dependencies": {"react": {"version": each}}} for name, each in (("web", web), ("api", api))
    }
    packages = {f"react@{web}": {}, f"react@{api}": {}, "koa@2.0.0": {}}
    repo.write("pnpm-lock.yaml", json.dumps({"importers": locked, "packages": packages}))


def files_of(repo, commit=""):
    checkout = Checkout.find(str(repo.path))
    tree = CommitTree(checkout, commit) if commit else WorkTree(checkout)
    return Files(tree, ResultCache(str(repo.state / "unused.db")))


def test_a_member_holds_until_its_own_version_changes(repo):
    workspace(repo)
    member, everywhere = repo.cite("dep:web/package.json::react"), repo.cite("dep:react")
    workspace(repo, asked=">=17")
    assert (member().status, everywhere().status) == ("valid", "valid")
    workspace(repo, api="17.0.3")
    assert (member().status, everywhere().status) == ("valid", "changed")
    workspace(repo, web="19.0.0")
    assert member().note == "its version changed from 18.3.1 to 19.0.0"
    assert member().diff == "-pnpm-lock.yaml: react 18.3.1\n+pnpm-lock.yaml: react 19.0.0"
    repo.write("pnpm-lock.yaml", "packages: [")
    assert (member().status, "pnpm-lock.yaml is malformed" in member().note) == ("changed", True)


def test_in_a_package_the_citation_means_that_package(repo):
    workspace(repo)
    repo.write("py/requirements.txt", "httpx>=0.27\n")
    repo.write("py/requirements-dev.txt", "httpx==0.28\n")

    def cited(folder, cite):
        with stilltrue.open(repo.path / folder) as opened:
            return opened.memory.remember(f"About {cite}", cite=[cite]).memory.citations[0].cite

    assert cited("web", "dep:react") == "dep:web/package.json::react"
    assert cited("web", "dep:eslint") == "dep:package.json::eslint"
    assert cited("py", "dep:httpx") == cited(".", "dep:py::httpx") == "dep:py::httpx"
    with pytest.raises(stilltrue.InputError, match="the package web does not name 'koa'"):
        cited("web", "dep:koa")


def test_a_version_that_could_never_change_is_refused_with_a_citation_that_works(repo):
    repo.write("requirements.txt", "rich\n")
    repo.write(".gitignore", "uv.lock\n")
    repo.write("uv.lock", '[[package]]\nname = "rich"\nversion = "13"\n')
    with pytest.raises(stilltrue.InputError, match=r"cite 'present:requirements\.txt::rich'"):
        repo.cite("dep:rich")
    assert repo.cite("present:requirements.txt::rich")().status == "valid"


def test_a_dependency_that_only_the_lock_file_still_lists_has_changed(repo):
    repo.write("pyproject.toml", '[project]\ndependencies = ["idna==3.7"]\n')
    repo.write("uv.lock", '[[package]]\nname = "idna"\nversion = "3.7"\n')
    now = repo.cite("dep:idna")
    repo.write("pyproject.toml", "[project]\n")
    assert now().status == "changed"


def test_a_broken_sample_is_not_in_the_way_and_a_large_lock_file_is_read(repo):
    repo.write("samples/Cargo.toml", "[broken")
    repo.write("samples/a/Cargo.toml", "[package]")
    repo.write("web/package.json", '{"dependencies": {"left": "^1"}}')
    lock = '{"packages": {"node_modules/left": {"version": "1.1.0"}}}' + " " * 5_000_000
    repo.write("web/package-lock.json", lock)
    now = repo.cite("dep:left")
    repo.write("web/package-lock.json", lock.replace("1.1.0", "1.2.0"))
    assert now().note == "its version changed from 1.1.0 to 1.2.0"


def test_a_check_of_unchanged_files_parses_nothing_and_starts_no_process(repo, monkeypatch):
    workspace(repo)
    checkout = Checkout.find(str(repo.path))
    citations = Citations(checkout)
    with citations.checker() as checker:
        anchors = [checker.make(Target("dep", path, "react")) for path in ("", "web/package.json")]
    monkeypatch.delattr(manifests, "follow")
    monkeypatch.delattr(subprocess, "Popen")
    with citations.checker() as checker:
        assert [checker.check(each).status for each in anchors] == ["valid", "valid"]
    citations.close()


def test_an_anchor_without_real_values_stays_valid_and_gains_them_from_its_commit(repo):
    workspace(repo)
    repo.commit()
    old = DependencyAnchor("dep", "react", (Declared("web/package.json", ("catalog:",)),), "web/package.json")
    repo.write("bun.lock", '{"packages": {"react": ["react@18.2.0"]}}')
    upgraded = dependency.upgraded(old, files_of(repo, "HEAD"), files_of(repo))
    assert [dependency.check(each, files_of(repo)).status for each in (old, upgraded)] == ["valid", "valid"]
    workspace(repo, web="19.0.0")
    assert [dependency.check(each, files_of(repo)).status for each in (old, upgraded)] == ["valid", "changed"]
    never_committed = old._replace(declared=(Declared("web/package.json", ("^16",)),))
    assert dependency.upgraded(never_committed, files_of(repo, "HEAD"), files_of(repo)) is None
    repo.write("web/package.json", '{"dependencies": {"react": "^16"}}')
    head = repo.git("rev-parse", "HEAD").strip()
    assert upgrading.followed(never_committed, head, files_of(repo)).followed


def test_a_new_anchor_also_holds_by_what_each_file_says_alone(repo):
    workspace(repo)
    for path in ("", "web/package.json"):
        anchor = dependency.make(Target("dep", path, "react"), files_of(repo))
        assert dependency.check(anchor._replace(followed=()), files_of(repo)).status == "valid"


@pytest.mark.slow
def test_a_followed_version_is_shared_only_once_the_remote_has_it(repo, team, other):
    workspace(repo)
    repo.commit()
    repo.git("push", "-q", "origin", "main")
    workspace(repo, web="19.7.7")
    id = repo.remember("The web app's React is recent", "dep:web/package.json::react")
    team.sync(repo, other)
    assert "19.7.7" not in team.tip() and ">=17" in team.tip()
    workspace(other)
    assert other.memory.get(id).status == "changed"
    workspace(other, web="19.7.7")
    assert other.memory.get(id).status == "valid"


def test_a_submodule_and_a_path_into_one_follow_its_commit(repo, make_repo):
    lib = make_repo("lib")
    lib.commit()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(lib.path), "vendor/lib")
    repo.write(
        "go.mod", "require x.org/a v0.0.0\nreplace x.org/a => ./vendor/lib/a\nrequire x.org/b v1.0.0\n"
    )
    repo.commit()
    cited = [repo.cite(each) for each in ("dep:lib", "dep:vendor/lib", "dep:x.org/a", "dep:x.org/b")]
    repo.git("-C", "vendor/lib", "commit", "-q", "--allow-empty", "-m", "newer")
    assert [now().status for now in cited] == ["changed", "changed", "changed", "valid"]
    repo.git("submodule", "deinit", "-q", "-f", "vendor/lib")
    assert {now().status for now in cited} == {"valid"}


def test_a_member_whose_version_the_lock_file_lacks_is_refused(repo):
    repo.write(
        "pyproject.toml", '[project]\ndependencies = ["a"]\n[tool.uv.sources]\na = {workspace = true}\n'
    )
    repo.write("uv.lock", '[[package]]\nname = "a"\nsource = { editable = "a" }\n')
    with pytest.raises(stilltrue.InputError, match=r"uv\.lock has no version"):
        repo.remember("We use a 1.2", "dep:a")
