import json
import random

import pytest

from stilltrue.errors import InputError
from stilltrue.setup.jsonc import JsonText


def edited(text, edit):
    file = JsonText(text, "a.json", comments=True)
    edit(file)
    return file.text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{"a": 1}', '{"a": 1, "b": [2]}'),
        ("{}\n", '{\n  "b": [\n    2\n  ]\n}\n'),
        ('{\r\n\t"a": 1\r\n}', '{\r\n\t"a": 1,\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}'),
        ('{\n "a": "//" // why\n}', '{\n "a": "//", // why\n "b": [\n  2\n ]\n}'),
        ("{\n  // none\n}", '{\n  // none\n  "b": [\n    2\n  ]\n}'),
        ('{"a": 1 /* }, */ }', '{"a": 1, "b": [2] /* }, */ }'),
    ],
)
def test_an_addition_follows_the_layout_and_can_be_undone(before, after):
    assert edited(before, lambda file: file.append(("b",), 2)) == after
    assert edited(after, lambda file: file.remove(("b",))) == before


def test_a_removal_never_pulls_code_into_a_comment():
    text = edited('{"a": 1, // why\n"b": 2, "c": 3}', lambda file: file.remove(("b",)))
    assert JsonText(text, "a.json", comments=True).get(()) == {"a": 1, "c": 3}


def test_edits_mean_the_same_in_any_layout():
    chance = random.Random(0)
    gaps = ["", "", " ", "\n", "\r\n\t", " // c,}\n", " // c\r\n", '/* "] */']
    tokens = '{ "a" : [ 1 , { } , "x,]" ] , "b" : { } , "c" : null }'.split()
    for _ in range(300):
        text = "".join(token + chance.choice(gaps) for token in tokens)
        file, expected = JsonText(text, "a.json", comments=True), json.loads("".join(tokens))
        file.append(("a",), {"d": 4})
        file.put(("b", "e", "f"), 5)
        expected["a"].append({"d": 4})
        expected["b"] = {"e": {"f": 5}}
        file.remove(("a", at := chance.randrange(4)))
        del expected["a"][at]
        file.remove((key := chance.choice("abc"),))
        del expected[key]
        assert file.get(()) == expected, text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": [1, // one\n]}', "a comma before a closing bracket"),
        ('{"a":\xa01}', "no-break space"),
        ("{\u201ca\u201d: 1}", "left double quotation mark"),
        ("```json\n{}\n```", "Markdown fence"),
        ("{" + "/* " * 100_000, "a comment is not closed"),
        ('{"a": ' + "[" * 70 + "]" * 70 + "}", "nested more than 64 deep"),
    ],
    ids=range(6),
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        JsonText(text, "a.json", comments=True)
