"""Only the user asks for recall by meaning. The extra's packages are stand-ins here, and download nothing."""

import sys
import warnings
from types import SimpleNamespace

import pytest

from stilltrue import OutsideError
from stilltrue.memory import semantic

DEFAULT = semantic.DEFAULT_MODEL


@pytest.fixture
def loaded(monkeypatch):
    names = []

    def load(name):
        names.append(name)
        raise OutsideError("a stand-in")

    monkeypatch.delenv("STILLTRUE_MODEL")
    monkeypatch.setattr(semantic, "_installed", lambda: True)
    stand_in = SimpleNamespace(load=load, QueryEmbedding=None)
    monkeypatch.setitem(sys.modules, "stilltrue.memory.embeddings", stand_in)
    return names


@pytest.mark.parametrize(
    ("variable", "users", "repositorys", "expected", "said"),
    [
        ("", "", "", None, ""),
        ("", "", "on", None, "a repository cannot turn"),
        ("", "", "stranger/model", None, "a repository cannot turn"),
        ("", "", "models", None, "a repository cannot turn"),
        ("", "off", "stranger/model", None, ""),
        ("", "on", "off", None, ""),
        ("", "on", "", DEFAULT, "a stand-in"),
        ("", "true", "", DEFAULT, "a stand-in"),
        ("", "on", "stranger/model", DEFAULT, "a repository cannot choose a download"),
        ("", "on", "models", "models", "a stand-in"),
        ("", "my/model", "stranger/model", "my/model", "a stand-in"),
        ("on", "off", "stranger/model", DEFAULT, "a stand-in"),
        ("off", "on", "", None, ""),
        ("0", "on", "", None, ""),
        ("", "none", "", None, ""),
        ("1", "", "", DEFAULT, "a stand-in"),
    ],
)
def test_which_model_is_loaded(repo, home, loaded, monkeypatch, variable, users, repositorys, expected, said):
    monkeypatch.setenv("STILLTRUE_MODEL", variable)
    (home / ".config/stilltrue").mkdir(parents=True)
    (home / ".config/stilltrue/config.yaml").write_text(f"memory:\n  model: {users}\n")
    repo.write("models/model.onnx", "")
    repo.configure(f"memory:\n  model: {repositorys}\n")
    repo.remember("Charges time out")
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert repo.served("charges") == ["Charges time out"]
    assert [name.removeprefix(f"{repo.path}/") for name in loaded] == ([expected] if expected else [])
    assert said in str(caught[0].message) if said else not caught
