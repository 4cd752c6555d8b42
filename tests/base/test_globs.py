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
