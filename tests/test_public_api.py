"""`public_api.txt` is what was promised. A line may gain a keyword or a field, and may never lose one."""

import inspect
import pickle
import typing
from pathlib import Path

import stilltrue


def parameters(function):
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return signature.replace(parameters=bare, return_annotation=signature.empty)


def public(thing):
    return [name for name in dir(thing) if not name.startswith("_")]


def surface(repository):
    for part in public(repository):
        found = getattr(repository, part)
        if callable(found) or isinstance(found, str):
            yield f"Repository.{part}"
        else:
            yield from (f"{part}.{name}{parameters(getattr(found, name))}" for name in public(found))
    for name in stilltrue.__all__:
        found = getattr(stilltrue, name)
        if fields := getattr(found, "_fields", ()):
            computed = sorted(set(public(found)) - {*fields, *dir(tuple)})
            yield f"{name}: {' '.join((*fields, *computed))}"
        elif inspect.isclass(found):
            yield f"{name}({found.__base__.__name__})"
        else:
            yield f"{name}{parameters(found)}"


def test_every_public_name_is_ours():
    assert {getattr(stilltrue, name).__module__.partition(".")[0] for name in stilltrue.__all__} == {
        "stilltrue"
    }


def test_every_public_record_can_be_inspected_and_pickled():
    for record in (getattr(stilltrue, name) for name in stilltrue.__all__):
        if fields := getattr(record, "_fields", ()):
            assert tuple(typing.get_type_hints(record)) == fields
            assert tuple(inspect.signature(record).parameters) == fields
            again = pickle.loads(pickle.dumps(record(*fields)))
            assert (type(again), again._asdict()) == (record, {field: field for field in fields})


def test_the_api_is_what_was_promised(repo):
    with stilltrue.open(repo.path) as opened:
        assert list(surface(opened)) == Path(__file__).with_name("public_api.txt").read_text().splitlines()
