"""A prompt is read as its telling words, and the cited files and symbols that it names."""

import pytest

from stilltrue.git.checkout import Checkout
from stilltrue.git.trees import WorkTree
from stilltrue.memory import terms
from stilltrue.memory.prompts import Prompt

CITED = """
    setup.py Makefile src/pay.py src/cli.py src/shop/cart.py src/router/index.js web/index.js src/pay.js
    src/lib.rs src/pay.rs pay/pay.go lib/pay.rb Shop/Pay.cs src/main/java/com/shop/Pay.java scripts/deploy
    src/main/java/com/shop/Optional.java app/(shop)/[id]/page.tsx
""".split()


@pytest.fixture
def read(tmp_path):
    root = tmp_path / "my work/shop"
    (root / "old/src").mkdir(parents=True)
    (root / "old/src/pay.py").touch()
    (root / "cart.py").touch()
    tree = WorkTree(Checkout(str(root), str(root / ".git"), str(root / ".git")))

    def cited_as(name):
        return [path for path in (*CITED, "docs/user guide.md") if path.rpartition("/")[2] == name]

    return lambda text: Prompt(text.replace("ROOT", str(root)), tree, cited_as)


def words(prompt):
    return {word for passage in prompt.passages for word in passage}


def test_a_cited_file_is_named_however_its_path_is_written(read):
    ways = {
        "src/pay.py": [
            *"src/pay.py ./src/pay.py pay.py @src/pay.py `src/pay.py` src/pay.py. b/src/pay.py".split(),
            *"src/pay.py:12:3 src/pay.py#L3-L9 [here](src/pay.py) @ROOT/src/pay.py:3-9".split(),
            *r"src\pay.py C:\\ci\\src\\pay.py /app/src/pay.py file://ROOT/src/pay.py".split(),
            r"C:\Users\First Last\shop\src\pay.py",
            "https://github.com/org/shop/blob/main/src/pay.py#L3",
        ],
        "setup.py": ["setup.py", "ROOT/setup.py", "/home/runner/work/shop/shop/setup.py"],
        "src/shop/cart.py": ["shop/cart.py", ".tox/py/lib/python3.11/site-packages/shop/cart.py"],
        "src/pay.js": ["http://localhost:3000/src/pay.js?t=1"],
        "scripts/deploy": ["scripts/deploy", "./scripts/deploy"],
        "Makefile": ["Makefile"],
        "docs/user guide.md": ['"docs/user guide.md"', "`ROOT/docs/user guide.md`"],
        "app/(shop)/[id]/page.tsx": ["(app/(shop)/[id]/page.tsx)"],
    }
    for path, spellings in ways.items():
        for written in spellings:
            assert read(f"Look at {written} again").files == {path}, written


def test_another_file_of_the_same_name_is_not_ours(read):
    for written in """
        node_modules/x/index.js ROOT/node_modules/router/index.js node_modules/x/web/index.js /opt/x/setup.py
        /root/.cargo/registry/src/index/serde-1.0.1/src/lib.rs https://cdn.example.com/web/index.js
        https://github.com/org/other/blob/main/src/pay.py old/src/pay.py ROOT/old/src/pay.py cart.py
        tests/pay.py node_modules/x/scripts/deploy index.js
    """.split():
        prompt = read(f"Look at {written} again")
        assert not prompt.files and not prompt.symbols, written


def test_the_parts_of_a_path_are_no_words(read):
    assert words(read("src/router/index.js")) == words(read("index.js")) == {"indexjs"}
    assert words(read("node_modules/router/index.js node_modules/.bin/router /etc/router/index.js")) == set()
    assert words(read("read/write on /api/refunds")) == {"read", "write", "api", "refunds"}
    assert "node" in words(read("Drop Node.js 18"))


def test_a_symbol_is_named_only_as_code(read):
    for text in ("`charge`", "charge()", "src/pay.py::charge"):
        assert terms.of_names(["charge"]) <= read(f"Fix {text}").symbols, text
    assert not terms.of_names(["charge"]) & read("Fix the charge at https://example.com/charge").symbols


TRACEBACKS = {
    "src/pay.py": """Traceback (most recent call last):
  File "ROOT/src/cli.py", line 9, in <module>
    dispatch(arguments)
  File "ROOT/src/pay.py", line 3, in charge
    return gateway.submit(card)
           ^^^^^^^^^^^^^^^^^^^^
  File "/usr/lib/python3.11/json/decoder.py", line 355, in raw_decode
    raise JSONDecodeError("Expecting value", s, err.value) from None
Declined: expired""",
    "src/shop/cart.py": """
    def test_total():
>       dispatch(arguments)

tests/test_cart.py:5:
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _
src/cli.py:9: in dispatch
    return total(basket)
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _

    def charge(card):
        '''Submit a card to the gateway.'''
>       raise Declined(reason)
E       Declined: expired

src/shop/cart.py:3: Declined""",
    "src/pay.js": """Declined: expired
    at JSON.parse (<anonymous>)
    at Layer.handle [as handle_request] (ROOT/node_modules/router/index.js:95:5)
    at ROOT/node_modules/router/index.js:1:51
    at async Pay.charge (C:\\Users\\First Last\\shop\\src\\pay.js:1:36)
    at new Server (ROOT/web/index.js:2:43)
    at async Promise.all (index 0)
    at node:internal/main/run_main_module:28:49
    at process.processTicksAndRejections (node:internal/process/task_queues:95:5) {""",
    "web/index.js": """Declined: expired
charge @ web/index.js:12
renderRootSync@http://localhost:3000/chunk-36jrqfj4.js:20295:3""",
    "src/main/java/com/shop/Pay.java": """Declined: expired
\tat java.base/java.util.Optional.orElseThrow(Optional.java:403)
\tat com.shop.Pay.charge(Pay.java:2) ~[classes/:na]
\tat com.shop.Pay.lambda$main$0(Pay.java:2)
\tat java.base/jdk.internal.reflect.NativeMethodAccessorImpl.invoke0(Native Method)""",
    "pay/pay.go": """Declined: expired
net/http.(*conn).serve(0xc000112000, {0x6f1a40, 0xc00007e0f0})
\t/usr/local/go/src/net/http/server.go:1898 +0xbe
example.com/shop/pay.(*Client).charge(...)
\tROOT/pay/pay.go:12
created by testing.(*T).Run in goroutine 1
\t/usr/local/go/src/testing/testing.go:1742 +0x390""",
    "src/pay.rs": """Declined: expired
stack backtrace:
   0: core::result::Result<T,E>::unwrap
             at /rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/core/src/lib.rs:1233:23
   1: shop::pay::charge
             at ./src/pay.rs:1:33
   2: <shop::Job as core::ops::Drop>::drop
             at ./src/lib.rs:1:55""",
    "lib/pay.rb": """/var/lib/gems/3.4.0/gems/x-1.0/lib/pay.rb:7:in `submit': expired (Declined)
\tfrom lib/pay.rb:3:in 'Pay#charge'
\tfrom bin/shop:5:in 'block in <main>'""",
    "Shop/Pay.cs": """Declined: expired
   at System.Number.ThrowFormatException[TChar](ReadOnlySpan`1 value)
   at Shop.Pay.Charge(Card card, Int32 cents) in C:\\My Code\\Shop\\Pay.cs:line 12
   at Program.<Main>$(String[] args) in C:\\My Code\\Shop\\Program.cs:line 3""",
}


@pytest.mark.parametrize("path", TRACEBACKS)
def test_a_traceback_counts_for_its_error_and_its_innermost_cited_frame(read, path):
    pasted = TRACEBACKS[path]
    coloured = "\n".join(f"\x1b[90m{line}\x1b[39m" for line in pasted.split("\n"))
    for text in (pasted, pasted.replace("\n", "\r\n"), coloured):
        prompt = read(f"{text}\nWhy the refund?")
        assert prompt.files == {path}
        assert prompt.symbols == terms.of_names(["charge"])
        assert words(prompt) == {"declined", "expired", "refund"}


def test_prose_that_looks_like_a_frame_keeps_its_words(read):
    for line in (
        "The refund job dies at 10:30",
        "  at 10:30 the refund job dies (see pay.py:12)",
        "The refund comes from main.py:12",
        "Look at refund (src/pay.py:12)",
        "at refund time (not before)",
        "src/pay.py:12: refund is never called",
        "1: refund the order",
        "    the refund is lost\nsrc/pay.py:12:",
    ):
        assert "refund" in words(read(f"Some notes:\n{line}\nThanks")), line


def test_a_quoted_error_that_ends_in_a_path_keeps_its_words(read):
    prompt = read('It says "Error: refund failed in /app/src/pay.py"')
    assert prompt.files == {"src/pay.py"} and "refund" in words(prompt)


def test_data_is_not_read_as_a_name(read):
    prompt = read(f"refund {'AbCd' * 5000}")
    assert "refund" in words(prompt) and not prompt.symbols and not prompt.wholes
