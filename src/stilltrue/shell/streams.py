"""Works out what a command prints, which a pipe feeds to the next one, as far as the command line says."""

from stilltrue.shell.records import GAP, Arg, Input, Producer

_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\"}


def printed_by(call: Producer) -> Input:
    """Return what a simple command prints."""
    if call.program == "echo":
        return _echo(call.args)
    if call.program == "printf" and call.args:
        return _printf(None if call.args[0].pattern else call.args[0].value, call.args[1:])
    if call.stdin and (call.program == "tee" or (call.program == "cat" and call.args in ([], [Arg("-")]))):
        return call.stdin
    if call.program == "cat" and len(call.args) == 1 and not call.args[0].may_be_option:
        return Input.from_paths(call.found.paths(call.args[0], call.folders))
    return Input(None, producer=call)


def _sketch(arg: Arg) -> str:
    if arg.value is None or arg.pattern:
        return arg.sketch or GAP
    return arg.value


def _text(sketch: str, is_certain: bool) -> Input:
    if is_certain and GAP not in sketch:
        return Input(sketch)
    return Input(None, sketch=sketch)


def _echo(args: list[Arg]) -> Input:
    """Shells disagree on the options of echo and on its backslashes, so those leave only a sketch."""
    text = " ".join(map(_sketch, args))
    return _text(text + "\n", is_certain="\\" not in text and not text.startswith("-"))


def _printf(template: str | None, args: list[Arg]) -> Input:
    """Fill in a format that has only `%s` and the plainest escapes."""
    unknown = Input(None, sketch=" ".join([template or GAP, *map(_sketch, args)]))
    if template is None or template.startswith("-"):
        return unknown
    waiting, pieces = args[::-1], []
    while True:
        count, chars = len(waiting), iter(template)
        for char in chars:
            code = next(chars, "") if char in "%\\" else ""
            if char == "\\" and code in _ESCAPES:
                pieces.append(_ESCAPES[code])
            elif char + code == "%s":
                pieces.append(_sketch(waiting.pop()) if waiting else "")
            elif char + code == "%%" or char not in "%\\":
                pieces.append(char)
            else:
                return unknown
        if len(waiting) in (0, count):  # the format is used again while it takes arguments
            return _text("".join(pieces), is_certain=True)
        if len(pieces) > 10_000:
            return unknown
