"""Reads inline JavaScript, Ruby, Perl and PHP by patterns.

Their strings cannot be told from their regular expressions without a parser, which a hook has no time to
load. So a string is searched as if it were code, which can only add a question.
"""

import re

from stilltrue.gate.inline import reading
from stilltrue.gate.inline.reading import DELETES, EVALUATES, NETWORK, SECRET, SPAWNS, UNREADABLE, Reading
from stilltrue.gate.secret_names import is_secret_variable
from stilltrue.shell.records import GAP

_HTTP = "http"
_MODULE = r"""(?:require\s*\(|import\s*\(|from|import)\s*["'](?:node:)?"""
_PATTERNS = {
    "javascript": {
        DELETES: r"""\b(?:rm|rmdir|unlink|truncate|remove|emptyDir)Sync\b|\b(?:rm|rmdir|unlink|emptyDir)\s*\(
            |\brimraf\b|\b(?:Deno|fse?)\.remove\b|\.(?:deleteMany|dropDatabase|flushall)\b|\.(?:delete|drop)\(\)""",
        SPAWNS: rf"""\bchild_process\b|\b(?:exec|execFile|spawn)Sync\b|(?<![\w.])(?:exec|spawn)\s*\(
            |\bBun\.spawn|\$`|\bDeno\.(?:run|Command)\b|\bprocess\.kill\b
            |{_MODULE}(?:execa|shelljs|zx)\b""",
        _HTTP: rf"""\bfetch\s*\(|\bXMLHttpRequest\b
            |{_MODULE}(?:https?|http2|axios|got|undici|node-fetch)["']""",
        NETWORK: rf"""\bWebSocket\b|\b(?:Bun|Deno)\.connect|{_MODULE}(?:net|tls|dgram|ws|pg|postgres
            |mysql2?|mongodb|mongoose|(?:io)?redis|nodemailer|openai|stripe|aws-sdk
            |@aws-sdk|@anthropic-ai|@octokit|@supabase)["'/]""",
        SECRET: r"""\.config\([^()]*\)\.parsed\b|(?<=log\()(?:require\(.dotenv.\)|dotenv)\.config\b""",
        EVALUATES: r"(?<![\w.$])eval\s*\(|\bnew\s+Function\b",
    },
    "ruby": {
        DELETES: r"""\b(?:File|Dir)\.(?:delete|unlink|rmdir|truncate)\b|\bFileUtils\.(?:rm|remove)\w*
            |\.(?:rmtree|unlink|delete_all|destroy_all|destroy|drop_table|update_all|flushall|flushdb)\b""",
        SPAWNS: r"""(?<![\w.])(?:system|exec|spawn|fork)\b|`|%x\W
            |\b(?:Open3|PTY|IO\.popen|Kernel|Process\.(?:spawn|exec|fork|kill))\b""",
        _HTTP: r"\b(?:Net::HTTP|URI\.open|open-uri|HTTParty|Faraday|RestClient)\b",
        NETWORK: r"\b(?:TCP|UDP)Socket\b|\bNet::(?!HTTP)\w+|\bAws::\w+|\.deliver_(?:now|later)\b",
        SECRET: r"\.credentials\b",
        EVALUATES: r"\b(?:instance_|class_)?eval\b",
    },
    "perl": {
        DELETES: r"\b(?:unlink|rmdir|rmtree|remove_tree|truncate)\b",
        SPAWNS: r"""(?<![\w$@%])(?:system|exec|fork|qx|kill)\b|`|\bIPC::\w+|\bopen\b[^;]{0,200}\|(?!\|)""",
        _HTTP: r"\b(?:LWP|HTTP::Tiny|Mojo::UserAgent)\b",
        NETWORK: r"\b(?:IO::Socket|Net::\w+|DBI)\b|\bsocket\s*\(",
        EVALUATES: r"\beval\b(?!\s*\{)",
    },
    "php": {
        DELETES: r"""(?i)\b(?:unlink|rmdir|ftruncate)\s*\(
            |(?:->|::)(?:delete|forceDelete|truncate|drop\w*)\s*\(""",
        SPAWNS: r"(?i)(?<![\w>:])(?:system|exec|shell_exec|passthru|popen|proc_open|pcntl_\w+)\s*\(|`",
        _HTTP: r"""(?i)\bcurl_\w+|\bHttp::|\(\s*["']https?://""",
        NETWORK: r"(?i)\b(?:fsockopen|stream_socket_client|mysqli|pg_connect|ftp_connect)\b|\bmail\s*\(",
        EVALUATES: r"(?i)\beval\s*\(",
    },
}
# The environment, and the variable's name if one follows.
_ENVIRONMENT = {
    "javascript": r"(!!|Boolean\(|keys\()?\b(?:process|Bun|Deno|import\.meta)\.env\b"
    r"(?:\.get\(|\.toObject\b)?[.\[]?",
    "ruby": r"(!!)?\bENV\b(?!\.key)(?:\.fetch)?[(\[]?",
    "perl": r"(exists |keys )?[$%]ENV\b\{?",
    "php": r"(isset\()?(?:\b(?:get)?env\(|\$_(?:ENV|SERVER)\b\[?)",
}
_VARIABLE = r"""["']?(\w*)["']?[\]}]?(\s*=(?!=))?"""
_LITERAL = r"""(?:"([^"\n]*)"|'([^'\n]*)')"""
_READS = r"(?:readFile\w*|readTextFile\w*|Bun\.file|File\.(?:read\w*|foreach)|file_get_contents)\s*\(?\s*"
_NEVER_SHOWS = r"(?:(?:existsSync|statSync|File\.exist\?|file_exists|loadEnvFile)\(|\.config\(\{ *path: *)"
_WRITES = r"((?:write|append)(?:Text)?File\w*|(?:Bun|File)\.write|file_put_contents)\s*\(?\s*"
# A substitution without the flag `e`, or a match, holds no code.
_PERL_PATTERNS = r"""(?<![\w$@%])(?:(?:s|tr|y)([/|#!,@~])(?:(?:(?!\1)[^\\]|\\.)*+\1){2}[a-df-z]*+(?!e)
    |(?:(?<=if\ )|(?<=unless\ )|(?<=~\ ))/(?:[^/\\]|\\.)*+/)"""


def read(language: str, code: str) -> Reading:
    if any(_is_outside_quotes(before) for before in _lines_before_gaps(code)):
        return Reading(acts=((UNREADABLE, "is partly unknown until it runs"),))
    if language == "perl" and "@{" not in code and "${\\" not in code and "(?{" not in code:
        code = re.sub(_PERL_PATTERNS, " ", code, flags=re.VERBOSE)
    texts = ["".join(each) for each in re.findall(_LITERAL, re.sub(_NEVER_SHOWS + _LITERAL, "", code))]
    acts = []
    for kind, pattern in _PATTERNS[language].items():
        found = re.search(pattern, code, re.VERBOSE)
        if found and not (kind == _HTTP and reading.stays_on_this_machine(texts)):
            acts.append((NETWORK if kind == _HTTP else kind, found[0].rstrip("( ")))
    if re.search(r"(?i)(?:query|exec\w*|run|raw|statement|unsafe)\s*\(", code) and (
        statement := reading.destructive_sql(texts)
    ):
        acts.append((DELETES, statement))
    for found in re.finditer(_ENVIRONMENT[language] + _VARIABLE, code):
        is_test, name, is_set = found.groups()
        if not is_test and not is_set and (not name or is_secret_variable(name)):
            acts.append((SECRET, name or found[0].rstrip("(.[{")))
    # A literal that more is joined to is not the whole path.
    reads = ["".join(each) for each in re.findall(rf"{_READS}{_LITERAL}\s*[,)]", code)]
    writes = [
        (double + single, not call.startswith("append") and "FILE_APPEND" not in code)
        for call, double, single in re.findall(rf"{_WRITES}{_LITERAL}\s*,", code)
    ]
    written = [path for path, _ in writes]
    return Reading(
        acts=tuple(acts),
        reads=tuple(filter(reading.may_be_path, reads)),
        writes=tuple(each for each in writes if reading.may_be_path(each[0])),
        texts=tuple(text for text in texts if reading.may_be_path(text) and text not in written),
    )


def _lines_before_gaps(code: str) -> list[str]:
    return [code[: found.start()].rpartition("\n")[2] for found in re.finditer(re.escape(GAP), code)]


def _is_outside_quotes(before: str) -> bool:
    return not set(re.sub(_LITERAL, "", before)) & set("\"'")
