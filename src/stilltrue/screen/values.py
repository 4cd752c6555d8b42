"""Tells a value that could be a secret from a placeholder, a word, a name or an expression."""

import re
from collections.abc import Callable
from functools import cache

from stilltrue.base.records import NamedTuple

Match = re.Match[str]


class Rule(NamedTuple):
    kind: str
    hints: tuple[str, ...]
    """The pattern is compiled and tried only near one of these, which must be on a match's first line.
    They are looked for in lower case, with every digit turned to 0."""
    pattern: str
    """Its group `value`, if it has one, is what to mask.
    To stay linear, it bounds each repeat, or can start only where the repeated characters begin."""
    check: Callable[[Match], bool] = bool


VALUE = (
    r"""(?:[bru]?(?P<quote>["'`]))?(?P<value>(?(quote)(?:(?!(?P=quote))[^\n]){1,300}+(?=(?P=quote))|"""
    r"""[^\s"'`,;=][^\s"'`,;]{0,300}(?<![.:)\]}])))"""
)
# Words that follow "password is" or "password:" without being one.
_ORDINARY = (
    r"(?:\w+(?:ed|ing|ly|[ai]ble|al|ive|ory|less|tion|ent|where)|none|null|nil|true|false|string|boolean|"
    r"bytes|number|object|unknown|empty|blank|unset|wrong|(?:in)?correct|(?:in)?valid|(?:in)?secure|"
    r"(?:un)?safe|weak|strong|short|long|stale|hidden|known|given|shown|taken|chosen|written|forgotten|"
    r"stolen|random|unique|public|private|static|dynamic|default|plain(?:text)?|cleartext|(?:un)?necessary|"
    r"enough|below|above|there|here|reset|fine|okay|good|lost|gone|kept|read|found|same|ready|prompt|stdin|"
    r"value|text|test|always|never|inherit|include|omit|write|foo|bar|foobar|todo|bearer|basic|auth|"
    r"[bs]crypt)"
)
_PLACEHOLDER = (
    r"^[<\[({]|^[$%@:][a-z_]+%?$|^(?-i:\$[A-Z_][A-Z0-9_]*)\b|^\$\d$|^\$env:|[$#]\{|\$\(|\{\{|\{[\w.]*\}|"
    r"%\(|%s|^#[0-9a-f]{6}$|<[\w -]+>|xxx|\*\*\*|\.\.\.|\u2026|^(.)\1+$|^[\W_]+$|"
    r"^[~.]{0,2}/[\w./-]+$|^\w+://|^(?:env|vault|arn):|"
    r"^your|example|placeholder|redacted|change[_-]?(?:me|this)|replace[_-]?me|dummy|^fake|[_-]here$|"
    r"^(?-i:[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)$|"
    rf"^(?:(?:my|the|api|access)[_-]?)?(?:pass(?:word|wd)?|pwd?|token|key)$|^{_ORDINARY}$"
)
# Expressions, and the technical words that have a digit in them.
_CODE = (
    r"^\d\*|^[&*!@$]*[a-z_][\w.:>?!-]*[(\[<]|^[&*]?[a-z_]\w*(?:(?:\??\.|::|->)[a-z_]\w*)+!?$|^[a-z]+(?:_[a-z]+\d?)+$|"
    r"^(?:sha|md|base|utf|aes|rsa|argon|pbkdf|oauth|[hre]s|u?int|[uiv]|x|ed|pkcs|ps|ipv)[#-]?\d+[a-z]{0,2}"
    r"(?:-[a-z]+)*$|^\d+(?:-?(?:bits?|bytes?|char\w*|digits?))$"
)
_TECHNICAL = (
    r"(?<![a-z])(?:sha|md|base|utf|ucs|aes|rsa|argon|kdf|oauth|uint|int|float|pkcs|ipv|tls|ssl|http|iso|rfc|cve|fido|"
    r"krb|kerberos|socks|win|cp|ec|secp|nistp|curve|chacha|ntlm|sqlite|python|log|auth|x)v?[ _#-]?\d|"
    r"varchar|pbkdf2|[bs]crypt|ed25519|^0x|^v?\d+(?:\.\d+)+|^\d{4}-\d\d|^1password"
)
# Tokens of design systems, lexers and language models.
_OTHER_TOKEN = (
    r"design|colou?r|theme|spacing|font|typography|style|css|semantic|radius|shadow|brand|size|"
    r"lexer|lex|lexical|parser|syntax|grammar|keyword|operator|lookahead|delimiter|separator|comment|"
    r"trigger|lora|instance|class|placeholder|special|stop|start|end|first|last|max|min|sentinel|prefix|suffix|"
    r"eos|bos|eot|eof|eol|pad|padding|unk|unknown|sep|cls|mask|image|vocab"
)
_DESIGN_WORD = (
    r"colou?r|spac(?:e|ing)|font|text|radius|shadow|size|elevation|primary|secondary|neutral|surface|border|"
    r"brand|accent|gr[ae]y|blue|red|green"
)


@cache
def compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile(pattern, flags)


def text_before(match: Match, width: int) -> str:
    return match.string[max(0, match.start() - width) : match.start()]


def is_placeholder(value: str) -> bool:
    return bool(compiled(_PLACEHOLDER, re.I).search(value))


def is_given(match: Match) -> bool:
    """Check a value that stands where only a password can, so that even a short one counts."""
    return not is_placeholder(match["value"])


def is_code(value: str) -> bool:
    return bool(compiled(_CODE, re.I).search(value))


def is_technical(value: str) -> bool:
    """Recognise terms such as `Argon2id`, which stand near the word "password" without being one."""
    return bool(compiled(_TECHNICAL, re.I).search(value)) and not is_generated(value)


def is_generated(value: str) -> bool:
    """Return whether letters and digits take turns more often than they do in a name."""
    return len(re.findall(r"[A-Za-z]\d", value)) >= 3 and not is_name(value)


def is_name(value: str) -> bool:
    """Recognise words and small numbers with separators, as in `color-primary-500`."""
    camel = rf"(?:{_DESIGN_WORD})(?:[A-Z][a-z]+)*\d{{1,3}}"
    part = r"(?:[A-Za-z][a-z]*+(?:[A-Z][a-z]++)*+\d{0,3}|[A-Z]++\d{0,3}|\d{1,4}[a-z]{0,3})"
    return bool(re.fullmatch(rf"[$@-]{{0,2}}{part}(?:[._/:-]{{1,2}}{part})+|{camel}", value))


def is_other_token(before: str, value: str) -> bool:
    """Return whether what follows the word "token" is no credential, given the text before that word."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", before)
    qualifier = words[-1].lower() if words and re.search(r"[A-Za-z][ _.-]?$", before) else ""
    if is_generated(value) or re.fullmatch(r"api|access|auth|bearer|refresh|secret|session|bot", qualifier):
        return False
    if re.fullmatch(_OTHER_TOKEN, qualifier):
        return is_name(value) or not re.search(r"\d.*[A-Za-z]|\d{6}|.{25}", value) or len(value) < 8
    if not is_name(value):
        return False
    is_prose = not qualifier or before.endswith(" ")
    is_of_design = re.search(rf"^--|(?<![a-z])(?:{_DESIGN_WORD})", value)
    return bool(is_of_design or (is_prose and re.fullmatch(r"\D+\d{0,3}", value)))


def is_literal(value: str) -> bool:
    return len(value) >= 4 and not is_placeholder(value)


def is_unwordlike(value: str) -> bool:
    """Return whether the value could be neither a word nor an expression."""
    mixed = re.search(r"\d|\w[!@#$%^&*]+\w", value) and re.search(r"[A-Za-z]|^\d{6,}$", value)
    return len(value) >= 6 and bool(mixed or is_random(value)) and not is_code(value)


def is_random(value: str) -> bool:
    """Identifiers and paths fall into words; random text changes case every second character or so."""
    pieces = re.findall(r"[A-Z]?[a-z]{2,}|[A-Z]+|[a-z]|\d+", value)
    size = sum(map(len, pieces))
    in_words = sum(len(piece) for piece in pieces if len(piece) > 3 and re.search("[aeiouyAEIOUY]", piece))
    return size >= 16 and size < 3 * len(pieces) and in_words < size / 2
