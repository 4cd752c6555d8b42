from stilltrue import shell
from stilltrue.shell.interpreters import source_of

SOURCES = {
    "python3.12 -u -c 'x' -m y": ("inline", "x"),
    "python -m a.b -c x": ("module", "a.b"),
    "python x.py -c y": ("file", "x.py"),
    "python - a <<E\nhi\nE": ("stdin", "hi\n"),
    "python <x.py": ("file", "/repo/x.py"),
    "python -V": None,
    "node -pe 1": ("inline", "1"),
    "node --import tsx a.ts": ("file", "a.ts"),
    "bun run a.ts": ("file", "a.ts"),
    "bun run lint": None,
    "deno eval 1": ("inline", "1"),
    "deno run -A npm:x": ("remote", "npm:x"),
    "go run -tags x ./cmd/x a": ("file", "./cmd/x"),
    "go run a/b@1": ("remote", "a/b@1"),
    "go build .": None,
    "cargo run --bin x -- a": ("file", "./x"),
    "perl -pi -e 's/a/b/' f": ("inline", "s/a/b/"),
    "bash -euo pipefail x.sh": ("file", "x.sh"),
    "ls x.py": None,
}


def test_it_finds_the_code_that_an_interpreter_is_given():
    sources = {command: source_of(shell.effects(command, "/repo").runs[0]) for command in SOURCES}
    assert {command: each and (each.kind, each.code.value) for command, each in sources.items()} == SOURCES
