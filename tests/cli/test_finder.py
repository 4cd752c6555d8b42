from importlib.machinery import PathFinder

import pytest

import stilltrue
from stilltrue.cli.finder import OwnModules


@pytest.mark.parametrize("name", ["stilltrue.errors", "stilltrue.memory"])
def test_a_module_is_found_as_the_usual_search_finds_it(name):
    assert OwnModules().find_spec(name, stilltrue.__path__) == PathFinder.find_spec(name, stilltrue.__path__)


@pytest.mark.parametrize("name", ["stilltrue.absent", "other.errors"])
def test_anything_else_is_left_to_the_usual_search(name):
    assert OwnModules().find_spec(name, stilltrue.__path__) is None
