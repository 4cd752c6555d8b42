"""Finds secrets by their shape, by the name that they are given, or by their looking random.

The patterns are written here, since a scanning library would cost a hook too much start-up time.
"""

import re

from stilltrue.screen import connections, values
from stilltrue.screen.values import VALUE, Match, Rule, is_code, is_given, is_literal, is_unwordlike


def _issued(match: Match) -> bool:
    """Documentation shows a token's prefix followed by filler or by words."""
    token = match[0]
    filler = re.search(r"(?i)[_-](?:x+|your[\w-]*)$", token)
    return not filler and not re.fullmatch(r"[a-z]{1,12}(?:[_-][a-z]{1,12}\d?){3,}", token)


def _assigned(match: Match) -> bool:
    name, value = match["name"], match["value"]
    if not is_literal(value) or _names_a_field(value, name) or _is_other_token(match):
        return False
    if match.string.endswith(":", 0, match.start()) and match["sign"] == ":":
        return False  # One segment of a longer name, such as an ARN.
    if name == "_KEY":
        return len(value) >= 20 and value.isalnum() and is_unwordlike(value)
    # These also belong to lexers, compilers and the shell, so the name alone proves little.
    vague = name in ("token", "Token", "pass", "Pass") or (value.isdigit() and name == "TOKEN")
    if not match["quote"]:
        return _unquoted(match, vague)
    if " " in value:
        return name.lower().startswith(("passw", "passp")) and bool(re.fullmatch(r"[a-z0-9 ]+", value))
    return is_unwordlike(value) or not (vague or name == "TOKEN")


def _is_other_token(match: Match) -> bool:
    before = values.text_before(match, 24)
    return match["name"].lower() == "token" and values.is_other_token(before, match["value"])


def _names_a_field(value: str, name: str) -> bool:
    """Recognise a field's name, as in `PASSWORD = "auth.password"` and `secret: "db-secret"`."""
    value, name = (re.sub(r"[_.: -]", "", text.lower()) for text in (value, name))
    return value.isalpha() and value.endswith((name, name + "s", name + "name")) and "super" not in value


def _unquoted(match: Match, vague: bool) -> bool:
    """Without quotes, a literal has to be told from a variable, a type or an expression."""
    name, sign, value = match["name"], match["sign"], match["value"]
    if name.isupper() and sign == "=" and not vague:
        return not re.match(r"[\w.]+[(\[]|(?:self|settings|config|env|process|os)\.", value)
    if is_code(value) or re.fullmatch(r"[a-z_]*(?:pw|key|tok(?:en)?)\d", value):
        return False
    ends_line = match.string[match.end() : match.end() + 1] in "\r\n"
    setting = name.lower() == "password" and sign in ("=", ": ") and ends_line
    return is_unwordlike(value) or (setting and bool(re.fullmatch(r"[a-z]{6,}", value)))


def _authorizing(match: Match) -> bool:
    value = match["value"][:300]
    encoded = "basic " in match[0].lower() and bool(re.search(r"[a-z][A-Z]", value))
    return is_literal(value) and not value.startswith("AWS4-") and (encoded or is_unwordlike(value))


def _told(match: Match) -> bool:
    value, end = match["value"], match.end("value")
    if not is_literal(value) or is_code(value) or _is_other_token(match):
        return False
    is_password = match["name"].lower().startswith("pass")
    if not (match["verb"] and is_password):
        return is_unwordlike(value) and bool(match["verb"] or is_password)
    ends_sentence = re.match(r"[.!]?(?:\n|$)|[.!] ", match.string[end : end + 2])
    is_last_word = ends_sentence and re.fullmatch(r"[a-z]{6,}", value)
    return bool(is_unwordlike(value) or match["quote"] or is_last_word)


def _unexplained(match: Match) -> bool:
    """Return whether a long run of characters is random, and is not labelled as a digest or as public."""
    token = match[0]
    if len(token) > 512 or not re.search(r"[A-Za-z0-9]{16}", token):
        return False
    context = match.string[max(0, match.start() - 24) : match.start() + 12]
    public = r"(?i)sha-?\d{1,3}\W|md5|h1:|integrity|digest|checksum|base64,|ssh-\w+ |nistp\d+ |nix/store|pk_"
    rest = re.sub(r"(?i)(?<![a-z0-9])(?:0x|g)?[0-9a-f]{4,}(?![a-z0-9])", "-", token)
    if "bcdef" in rest.lower() or not re.search(r"[A-Za-z0-9]{16}", rest):
        return False
    if re.search(public, context) or _is_identifier(match):
        return False
    if rest.islower() or rest.isupper():
        return any(len(re.findall(r"\D\d", run)) >= 4 for run in re.findall(r"[A-Za-z0-9]{32,}", rest))
    return bool(re.search(r"[A-Za-z]\d", rest)) and values.is_random(rest) and not _in_public_block(match)


def _is_identifier(match: Match) -> bool:
    """Return whether its prefix or its label says that it is an id. A session's id is a secret, though."""
    before = values.text_before(match, 24)
    prefix = r"(?:req|msg|toolu|call|chatcmpl|resp|asst|file|org|cus|price|prod|sub|acct|evt|ch|pi|dpl|prj)"
    label = r"(?:(?<![A-Za-z])(?i:id|ulid|cuid|ksuid|etag)|[a-z]I[Dd])(?: is)?[\"'`:= ]{1,5}$"
    if re.search(r"(?i)sess|secret|token|auth|key", before) or "secret" in match[0]:
        return False
    return bool(re.fullmatch(rf"{prefix}[_-][A-Za-z0-9]{{14,32}}", match[0]) or re.search(label, before))


def _in_public_block(match: Match) -> bool:
    start = match.string.rfind("-----BEGIN ", max(0, match.start() - 4000), match.start())
    block = r"-----BEGIN [A-Z ]*(?:CERTIFICATE|PUBLIC KEY|SIGNATURE)[A-Z ]*-----[\sA-Za-z0-9+/\\]*"
    return start >= 0 and bool(re.fullmatch(block, match.string[start : match.start()]))


def _shape(kind: str, hints: str, pattern: str) -> Rule:
    return Rule(kind, tuple(hints.split()), rf"(?:(?<![A-Za-z0-9])|(?<=\\n))(?:{pattern})", _issued)


_NAMES = r"pass(?:word|wd|phrase)|secret|token|(?:api|access|private|secret|signing|encryption)[ _-]?key"
_NAME_HINTS = ("pass", "pwd", "secret", "token", "key")
# Most places fail this at once, which is much quicker than failing every name in turn.
_AT_A_NAME = r"(?=[PpSsTtAaEe_][AaWwEeOoPpCcRrIiNnK])"

RULES = (
    Rule(
        "a private key",
        ("private key",),
        # A snippet may stop before the END line; a header with no key after it is only a mention.
        r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?=[^-]{0,200}?[A-Za-z0-9+/]{16}|\s{1,80}[\w-]{1,20}: )"
        r"(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{1,40}-----"
        r"|(?:\s{1,80}[\w-]{1,20}: [^\n]{0,80}){0,4}(?:(?:[\s\"'+,]|\\[rn]){0,80}+[A-Za-z0-9+/=]{16,}+)++"
        r"(?:\s{1,80}+[A-Za-z0-9+/]{1,15}=+)?"
        r"|\s{1,80}+[A-Za-z0-9+/=]{4,15}\s{1,80}+-----END [A-Z0-9 ]{1,40}-----)",
    ),
    _shape("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", r"gh[pousr]_\w{20,}|github_pat_\w{22,}"),
    _shape("a GitLab token", "glpat- gldt- glrt- glptt-", r"gl(?:pat|dt|rt|ptt)-[\w-]{20,}(?:\.\w+)*"),
    _shape("an AWS access key", "akia asia", r"A[KS]IA[A-Z0-9]{16}\b"),
    _shape("an Anthropic key", "sk-ant-", r"sk-ant-[\w-]{20,}"),
    _shape("an OpenAI key", "sk-", r"sk-(?:(?:proj|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{20,})"),
    _shape("a Stripe key", "k_live_ k_test_ whsec_", r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{10,}"),
    _shape("a Slack token", "xox xapp-", r"(?:xox[a-z]|xapp)-\d[\w-]{9,}"),
    _shape("a Slack webhook", "hooks.slack", r"hooks\.slack\.com/[a-z]{1,12}/T\w{2,20}/[\w/]{12,}"),
    _shape("a Discord webhook", "/webhooks/", r"discord(?:app)?\.com/api/webhooks/\d{1,24}/[\w-]{20,}"),
    _shape("a Google key", "aiza gocspx- ya00.", r"AIza[\w-]{30,}|(?:GOCSPX-|ya29\.)[\w-]{20,}"),
    _shape("an npm token", "npm_", r"npm_[A-Za-z0-9]{30,}"),
    _shape("a PyPI token", "pypi-ag", r"pypi-Ag[\w-]{30,}"),
    _shape("a Hugging Face token", "hf_", r"hf_[A-Za-z0-9]{30,}"),
    _shape("a SendGrid key", "sg.", r"SG\.[\w-]{16,32}\.[\w-]{20,}"),
    _shape("a Docker token", "dckr_", r"dckr_[po]at_[\w-]{20,}"),
    _shape("a DigitalOcean token", "_v0_", r"do[por]_v1_[0-9a-f]{40,}"),
    _shape("a Shopify token", "shp", r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32,}"),
    _shape("a Vault token", "hvs. hvb.", r"hv[sb]\.[\w-]{24,}"),
    _shape("a Databricks token", "dapi", r"dapi[0-9a-f]{32,}"),
    _shape("a Telegram token", "0:aa", r"\d{8,10}:AA[\w-]{30,}"),
    _shape("an age key", "age-secret", r"AGE-SECRET-KEY-1[A-Z0-9]{40,}"),
    Rule("a JSON web token", ("eyj",), r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*+"),
    Rule(
        "an Azure key",
        ("accountkey=", "accesskey=", "sig="),
        r"(?:AccountKey|SharedAccessKey|[?&]sig)=(?P<value>[A-Za-z0-9+/%]{20,}=*)",
    ),
    Rule(
        "an AWS secret key",
        ("secret",),
        r"(?i)(?:aws.{0,3}secret|secret.?access)[a-z_ ]{0,16}\W{1,6}(?P<value>[a-z0-9+/]{40})(?![a-z0-9+/])",
    ),
    Rule(
        "a password in a URL",
        ("://",),
        r"""://[^\s:/@"']{0,100}:(?P<value>[^\s/"']{1,300})@(?!sha256:)(?=[\w\[$<{])""",
        is_given,
    ),
    Rule(
        "an authorization header",
        ("authorization", "bearer"),
        r"""(?i)(?:authorization["'\]]{0,2} {0,3}[:=,] {0,3}["'`]?"""
        r"(?:(?:bearer|basic|token|apikey) )?|bearer )(?P<value>[\w.~+/-]{6,}+=*)",
        _authorizing,
    ),
    *connections.RULES,
    Rule(
        "a password or key",
        _NAME_HINTS,
        rf"{_AT_A_NAME}(?P<name>(?i:{_NAMES}|(?<![a-z])(?:pass|pwd))|_KEY)"
        r"(?i:_(?:base|prod|production|staging|dev|\d))?"
        r"""["'\]]{0,2}(?:: ?&?[Ss]tr(?:ing)?| string)?"""
        r"(?P<sign>[ \t]{0,40}+(?::=|=>|:\*\*|\*\*:|[:=])[ \t]{0,40}+"
        # Formatters move a long value to a line of its own.
        r"""(?:\(?\n[ \t]{1,40}+(?=(?:"[^"\n]{1,300}"|'[^'\n]{1,300}'|[^\s:=,]{1,300}),?(?:\n|\Z)))?)"""
        + VALUE,
        _assigned,
    ),
    Rule(
        "a password or key",
        ("<pass", "<secret", "<api"),
        rf"(?i)<(?:{_NAMES})>(?P<value>[^<\s]{{1,300}})</",
        is_given,
    ),
    Rule(
        "a password or key",
        _NAME_HINTS,
        rf"{_AT_A_NAME}(?<![A-Za-z-])(?P<name>(?i:{_NAMES}|passcode))"
        r"(?P<verb>(?: (?:for|of|on|to|in)(?: [^\s]{1,40}){1,4}?)?"
        rf" (?:is|was|(?:is |was )?(?:set|changed|reset) to)(?: now| still| just)?:?)?(?: to)? (?={VALUE})",
        _told,
    ),
)
LAST_RESORT = Rule("a random-looking token", ("",), r"(?<![\w+/-])[\w+/-]{24,}+={0,2}", _unexplained)
