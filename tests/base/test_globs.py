from itertools import product

import pytest

from stilltrue import InputError
from stilltrue.base import globs


@pytest.mark.parametrize(
    ("glob", "matching", "other"),
    [
        ("src/**", "src/a/b.py", "lib/src/b.py"),
        ("src", "src/a/b.py", "src2/b.py"),
        ("src/*.py", "src/.a.py", "src/a/b.py"),
        ("src/**/*.py", "src/a.py", "src/a.pyc"),
        ("*.py", "a/b/c.py", "a/b/c.js"),
        ("**/test_?.py", "test_a.py", "test_ab.py"),
        ("*.{js,ts{,x}}", "a/b.tsx", "a/b.jsx"),
        ("app/[id]/**", "app/[id]/page.tsx", "app/x/page.tsx"),
        ("**/" * 40 + "z", "a/" * 40 + "z", "a/" * 40 + "y"),
    ],
)
def test_matching(glob, matching, other):
    assert (globs.matches(glob, matching), globs.matches(glob, other)) == (True, False)


@pytest.mark.parametrize("glob", ["", "/etc/*", "a/../../b", "~/x", "!src/**", "a\0", "{a,b}" * 10])
def test_refusals(glob):
    with pytest.raises(InputError):
        globs.clean(glob)


def test_the_quick_test_rules_out_no_path_that_a_glob_matches():
    pieces = ["a", ".", "/", "*", "**/", "?", "[ab]", "{a,b/c}", "{,.}", "{a,{b,c}}", "{./,*c}", "}", "\\"]
    paths = ["", ".", "a", "b", "c", "a/", ".a", "aa", "a.c", "a/a", "a/c", "b/c", "b/c/a", "a/b/c", "[ab]"]
    ruled_out = 0
    for glob in map("".join, product(pieces, repeat=3)):
        for path in paths:
            if not globs.may_match(glob, path) and ".." not in glob:
                assert not globs.matches(globs.clean(f"./{glob}"), path), (glob, path)
                ruled_out += 1
    assert ruled_out > 5000
