import os
import py_compile
from importlib.machinery import PathFinder

import pytest

import stilltrue
from stilltrue.cli.finder import OwnModules


@pytest.mark.parametrize("name", ["stilltrue.errors", "stilltrue.memory"])
def test_a_module_is_found_as_the_usual_search_finds_it(name):
    ours, usual = (each.find_spec(name, stilltrue.__path__) for each in (OwnModules(), PathFinder))
    assert ours.loader.get_code(name) == usual.loader.get_code(name)
    ours.loader = usual.loader
    assert ours == usual


@pytest.mark.parametrize("name", ["stilltrue.absent", "other.errors"])
def test_anything_else_is_left_to_the_usual_search(name):
    assert OwnModules().find_spec(name, stilltrue.__path__) is None


def test_bytecode_is_taken_only_while_it_is_up_to_date(tmp_path):
    def value(text, seconds):
        source.write_text(f"value = {text}")
        os.utime(source, (seconds, seconds))
        names = {}
        exec(OwnModules().find_spec("stilltrue.a", [str(tmp_path)]).loader.get_code("stilltrue.a"), names)
        return names["value"]

    source = tmp_path / "a.py"
    for text, seconds, expected in (("2", 1000, 1), ("2", 1001, 2), ("22", 1000, 22)):
        source.write_text("value = 1")
        os.utime(source, (1000, 1000))
        py_compile.compile(source, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
        assert value(text, seconds) == expected
