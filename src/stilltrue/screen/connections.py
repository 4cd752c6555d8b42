"""Finds passwords in connection strings and on command lines, by where they stand."""

import re
from collections.abc import Callable

from stilltrue.screen import values
from stilltrue.screen.values import VALUE, Match, Rule, is_generated, is_given, is_placeholder, is_unwordlike

_IN_STRING, _IN_COMMAND = "a password in a connection string", "a password in a command"
# What stands before the colon in `mailto:a@b`, `npm:pkg@next` and `serviceAccount:ci@project`.
_NOT_A_USER = (
    r"mailto|sips?|xmpp|acct|im|npm|jsr|pkg|pypi|patch|workspace|github|gitlab|group|serviceaccount|"
    r"e?-?mail|from|(?:reply-)?to|b?cc|author|maintainer|owner|[\w-]+-by|contact|ssh|git|\d+"
)
# What follows the at sign in a package, an image or an action.
_VERSION = (
    r"sha\d+:|(?!\d+\.\d+\.\d+\.\d)v?\d|[0-9a-f]{7,40}$|"
    r"(?i:latest|next|main|master|stable|release|develop|lts|head|origin|aar|jar|pom|zip|npm|workspace)"
    r"(?![\w.-]|:\d)"
)
_ACCOUNT = r"(?i)root|sa|app|guest|service|postgres|mysql|redis|mongo|.*(?:admin|user|username|[_-]r[ow])"
_SERVER = r"(?i)db|database|sql|postgres|maria|mongo|redis|rabbit|broker|proxy|smtp|ftp|host|server|\w\.[a-z]"
_NAMES_SECRETS = r"\b(?:docker|podman|buildah|nerdctl|gcloud|aws|az|kubectl|helm|secrets)\b"
_CONNECTING = r"(?i)dsn|conn|database|\bdb\b|log ?in|credential|\bcreds|proxy|_ur[il]"
_SETTING = (
    r"(?i)(?<![a-z])(?:server|data source|database|initial catalog|uid|user(?: ?id|name)?|driver|dsn|"
    r"host(?:addr)?|dbname|port|sslmode)(?: ?= ?[^;=\n]{1,100};|=[^\s,=]{1,100}(?: \w+=|[ '\"`]?$))|jdbc:"
)


def _before(match: Match) -> str:
    return values.text_before(match, 200).rpartition("\n")[2]


def _login(match: Match) -> bool:
    """Find a password in a login, as in `app:...@db:5432` and Go's `app:...@tcp(db)/app`."""
    user, value, host = match["user"], match["value"], match["host"]
    if is_placeholder(value) or host.startswith("sha256:") or user == "jdbc" or value.count(":") > 2:
        return False
    if value.startswith(":") or value.endswith(":"):
        return False  # The at sign starts a name of its own, as in `package.json::@acme/ui`.
    if is_generated(value):
        return True
    if re.fullmatch(_NOT_A_USER, user, re.I) or re.match(_VERSION, host) or "/" in value:
        return False
    if re.search(r"[(/\[]|:\d|^localhost|^\d", host) or is_unwordlike(value):
        return True
    # Access policies name a person as `user:` and an address, and routes a method as `PostController@show`.
    if len(value) < 4 or (user == "user" and "." in host) or re.search(r"[(\[=:]|Controller$", value):
        return False
    # Labels and events are also written `word:word@word`, so something must speak of a login.
    names_a_login = re.fullmatch(_ACCOUNT, user) or re.search(_SERVER, host)
    return bool(names_a_login or re.search(_CONNECTING, _before(match)))


def _oracle(match: Match) -> bool:
    """`user/...@db` has the shape of `owner/repo@branch`, so more must speak for it."""
    value, host = match["value"].strip('"'), match["host"]
    if is_placeholder(value) or _before(match).endswith("uses: "):
        return False
    if re.match(_VERSION, host) and not re.search(r"\bsql(?:plus|ldr|cl)\b", _before(match)):
        return False
    tool = r"(?i)\b(?:oracle|sqlplus|sqlldr|sqlcl|rman|(?:exp|imp)(?:dp)?|userid|conn(?:ect)?)\b"
    is_service = re.match(r"//|\(DESC|[\w.-]+:\d+[/:]|[A-Z][A-Z0-9_]{3,}$|(?i:orcl|xe(?:pdb\d)?$)", host)
    is_strong = is_generated(value) or re.search(r"[A-Z].{4,}\d|\w[!#$%*]", value)
    return bool(is_service or is_strong or re.search(tool, _before(match)))


def _among_settings(match: Match) -> bool:
    """ADO, ODBC, libpq and JDBC give the password beside the server or the user."""
    value, after = match["value"], match.string[match.end() : match.end() + 100].partition("\n")[0]
    if (value.startswith("{") and re.search(r"[;!#%@]", value)) or is_generated(value):
        value = value.strip("{}")
    if is_placeholder(value.strip("'\"")) or re.match(r"[\w.]+[(\[]|\"\s*\+", value) or after[:1] == ",":
        return False
    is_spaced_code = match["sign"] != "=" and values.is_code(value)
    return not is_spaced_code and any(re.search(_SETTING, side) for side in (_before(match), after))


def _passed(match: Match) -> bool:
    """A word after an option is its value, unless the sentence is about the option."""
    value = match["value"]
    about = (
        r"(?:flag|option|argument|switch|parameter|with|when|which|that|from|instead|take|must|only|through|"
        r"without|unless|because|before|after|into|need|require|override|prompt|expect|accept|leak|should)s?"
    )
    return values.is_literal(value) and not value.isupper() and not re.fullmatch(about, value)


def _passed_by_name(match: Match) -> bool:
    """Docker and the clouds take the name of a secret, and a model takes a number of tokens."""
    prefix, option, value = match["prefix"], match["option"], match["value"]
    if option == "secret" and not prefix:
        is_named = values.is_name(value) and re.search(_NAMES_SECRETS, _before(match))
        if is_named or value.startswith(("id=", "source=")):
            return False
    # These are mostly switches, and the next word is not theirs.
    if prefix in ("ask-", "prompt-", "skip-", "show-", "use-", "reset-") and not is_unwordlike(value):
        return False
    if option == "token" and prefix and values.is_other_token(prefix, value):
        return False
    return _passed(match)


def _to_mongo(match: Match) -> bool:
    """The word also names services, folders and tests, whose tools have a `-p` of their own."""
    line = _before(match) + match.string[match.start() : match.end() + 100].partition("\n")[0]
    is_client = re.match(r"mongo(?:sh|dump|restore|export|import)", match[0]) or re.search(r" --?u", line)
    return _passed(match) and bool(is_client or is_unwordlike(match["value"]))


def _in_sql(match: Match) -> bool:
    """In a sentence, rows too are identified by something."""
    statement = (
        r"(?i)\b(?:(?:create|alter) (?:user|role)|grant|(?:with|has) password)\b|'@'|"
        r"(?-i:IDENTIFIED|PASSWORD)"
    )
    is_statement = re.search(statement, _before(match) + match[0])
    return is_given(match) and bool(is_statement or is_unwordlike(match["value"]))


def _option(programs: str, flag: str, check: Callable[[Match], bool] = _passed) -> Rule:
    """Return the option that gives these programs a password. In others it means something else."""
    pattern = rf"\b(?:{programs})(?:[^\n|;&]|(?<=\\)\n){{0,200}}? {flag}(?!-){VALUE}"
    return Rule(_IN_COMMAND, tuple(programs.split("|")), pattern, check)


RULES = (
    Rule(
        _IN_STRING,
        ("@",),
        r"""(?<![\w.:%$-])(?<![^/]/)(?<!://)(?P<user>[\w.-]{1,64}+):(?!/)(?P<value>[^\s"'`,<>|]{1,128})@"""
        r"(?P<host>(?:tcp[46]?|unix|cloudsql)\(|[(\[][\w:]|/\w|\w[\w.-]{0,200}+(?::\w|/)?)",
        _login,
    ),
    # Redis has no user.
    Rule(_IN_STRING, ("@",), r"""(?<![^\s"'`=]):(?P<value>[^\s"'`:/]{4,128})@[\w.-]{1,200}+:\d""", is_given),
    Rule(
        _IN_STRING,
        ("@",),
        r"""(?<![\w./@-])\w{1,64}+/(?P<value>[^\s/@"'`]{1,128}+|"[^\s"]{1,128}")@"""
        r"(?P<host>//\w|\(DESC|\w[\w.-]{0,200}(?<!\.)(?::\d+[/:])?)",
        _oracle,
    ),
    Rule(
        "a password or key",
        ("pwd=", "pwd =", "password=", "password ="),
        r"(?i)p(?<![\w.-]p)(?:assword|wd)(?P<sign> ?= ?)"
        r"""(?P<value>\{[^}\n]{1,128}\}|'[^'\n]{1,128}'|"[^"\s;]{1,128}"|"""
        r"""(?<=;password=)[^\n;"'`=]{1,128}(?=;)|[^\s;&"'`,]{1,128}(?<![.)]))""",
        _among_settings,
    ),
    Rule(
        _IN_STRING,
        (":0000:", ":*:"),
        # A line of `.pgpass`.
        r"(?<![^\s\"'`])(?:[\w.-]{1,200}+|\*):(?:[56]\d{3}|\*):(?:[A-Za-z][\w-]{0,63}|\*):[A-Za-z][\w-]{0,63}:"
        r"(?P<value>[^\s:\"'`]{1,128}+)(?!:)",
        is_given,
    ),
    Rule(
        _IN_STRING,
        ("machine ",),
        r"machine [\w.-]{1,100}\s{1,20}login \S{1,100}\s{1,20}password (?P<value>\S{1,128})",
        is_given,
    ),
    Rule(
        _IN_COMMAND,
        ("identified ", "password '"),
        r"(?i)\b(?:identified (?:with \w{1,40} )?by|(?:user|role) [^\n]{1,80}? password) (?=')" + VALUE,
        _in_sql,
    ),
    Rule(
        _IN_COMMAND,
        ("curl",),
        r"""\bcurl\b(?:[^\n]|\\\n){0,200}? (?:-u ?|--user[ =])["']?[^\s:]{1,80}:(?P<value>[^\s"'`]{1,300})""",
        is_given,
    ),
    Rule(
        _IN_COMMAND,
        ("mysql", "mariadb", "sshpass", "docker login"),
        r"\b(?:(?:mysql|mariadb)[\w-]{0,8} (?:[^\n]{0,120}? )?-p|(?:sshpass|docker login[^\n]{0,80}?) -p ?)"
        + VALUE,
        is_given,
    ),
    Rule(
        _IN_COMMAND,
        ("-pass", "-pwd", "-secret", "-token", "-api"),
        r"(?<![\w-])--(?P<prefix>(?!no-)[a-z]{1,12}-)?"
        rf"(?P<option>pass(?:word|wd|phrase)|pwd|secret|token|api-?key)[ =](?!-){VALUE}",
        _passed_by_name,
    ),
    _option("redis-cli|valkey-cli", "(?:-a|--pass) "),
    _option("mongo", r"-p (?![\d:]+\b)", _to_mongo),
    _option("az login|oc login|podman login|registry login|cqlsh", "-p "),
    _option("sqlcmd|bcp|osql|isql|ipmitool|mosquitto", "-P ?"),
    _option("ldapsearch|ldapadd|ldapmodify|ldapdelete|ldapwhoami", "-w "),
    _option("smbclient|rpcclient", r"-U ?[^\s%]{1,80}%"),
    _option("zip|unzip", "-P "),
    _option("htpasswd", r"-[a-zA-Z]{0,3}b[a-zA-Z]{0,3} \S{1,200} \S{1,80} "),
    _option("openssl", "-pass(?:in|out)? pass:"),
    _option("keytool|jarsigner", "-(?:src|dest)?(?:store|key)pass "),
)
