import copy
import inspect
import pickle
import typing

import pytest

from stilltrue.base import records


class Ours(records.NamedTuple):
    """This has a docstring."""

    path: str
    line: int = 1
    words: tuple[str, ...] = ()

    @property
    def cite(self) -> str:
        return f"{self.path}:{self.line}"


class Standard(typing.NamedTuple):
    path: str
    line: int = 1
    words: tuple[str, ...] = ()


@pytest.mark.parametrize(
    ("values", "named"),
    [(("a",), {}), (("a", 2, ("x",)), {}), (("a",), {"words": ("x",)}), ((), {"line": 3, "path": "it's"})],
)
def test_a_record_is_what_the_standard_library_would_make(values, named):
    ours, standard = Ours(*values, **named), Standard(*values, **named)
    assert (ours, hash(ours), ours._asdict()) == (standard, hash(standard), standard._asdict())
    assert (ours.path, ours.line, ours.words) == standard
    # Cache keys hold the `repr` of records.
    assert repr(ours) == repr(standard).replace("Standard", "Ours")
    for again in (pickle.loads(pickle.dumps(ours)), copy.deepcopy(ours), Ours._make(standard)):
        assert (type(again), again) == (Ours, ours)
    assert ours._replace(line=9).cite == f"{standard.path}:9"


def test_the_class_has_all_that_a_standard_one_has():
    assert set(dir(Standard)) - set(dir(Ours)) <= {"__orig_bases__", "__classdictcell__"}
    for name in ("_fields", "_field_defaults", "__annotations__", "__match_args__", "__module__"):
        assert getattr(Ours, name) == getattr(Standard, name)
    assert typing.get_type_hints(Ours) == typing.get_type_hints(Standard)
    assert inspect.signature(Ours) == inspect.signature(Standard)
    assert Ours.__doc__ == "This has a docstring."


@pytest.mark.parametrize(
    ("values", "named"), [((), {}), (("a", 1, (), 4), {}), (("a",), {"path": "b"}), (("a",), {"other": 1})]
)
def test_missing_surplus_repeated_and_unknown_values_are_refused(values, named):
    with pytest.raises(TypeError, match="Ours"):
        Ours(*values, **named)


def test_a_record_cannot_be_changed_or_given_other_fields():
    for name in ("path", "other"):
        with pytest.raises(AttributeError):
            setattr(Ours("a"), name, "b")
    with pytest.raises(TypeError, match="no field 'other'"):
        Ours("a")._replace(other=1)
