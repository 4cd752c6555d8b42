"""Says whether a database's client only reads, and only from a server on this machine."""

import os
import re

from stilltrue.gate.catalog import statements
from stilltrue.shell import Run
from stilltrue.shell.options import Options
from stilltrue.shell.programs import web
from stilltrue.shell.records import LOOPBACK, Arg

_POSTGRES = "h|host= p|port= U|username= d|dbname= w|no-password"
_MYSQL = "h|host= P|port= u|user= p|password? D|database= S|socket= protocol="
_REDIS = "h= p= a= n= s= d|u= user= pass= scan pattern= count= raw no-raw csv json no-auth-warning bigkeys"
_SPECS = {
    "psql": f"""{_POSTGRES} c|command= l|list A|no-align t|tuples-only x|expanded q|quiet X|no-psqlrc csv
        F|field-separator= P|pset=""",
    "pg_dump": f"""{_POSTGRES} f|file= F|format= s|schema-only a|data-only t|table= T|exclude-table= n|schema=
        O|no-owner x|no-privileges|no-acl c|clean if-exists inserts column-inserts no-comments v|verbose""",
    **dict.fromkeys(
        ("mysql", "mariadb"), f"{_MYSQL} c|e|execute= N|skip-column-names B|batch s|silent t|table E|vertical"
    ),
    "mysqldump": f"{_MYSQL} no-data|d single-transaction skip-comments compact routines B|databases",
    **dict.fromkeys(("redis-cli", "valkey-cli"), _REDIS),
}
"""The options that are known to be harmless. Any other keeps a run from being trusted."""
_HOST_VARIABLES = {"p": ("PGHOST", "PGHOSTADDR", "PGSERVICE"), "m": ("MYSQL_HOST",)}
"""By the first letter of the client's name."""
_REDIS_READS = """ping info dbsize get mget strlen exists type ttl pttl keys scan hget hmget hgetall hkeys
    hvals hlen hscan llen lrange lindex scard smembers sismember sscan zcard zcount zrange zrevrange
    zrangebyscore zscore zscan xlen xrange xrevrange xinfo xpending""".split()


def only_reads_here(run: Run) -> bool:
    """Return whether a run is of a client that is given nothing but queries for a local server."""
    options = Options(_SPECS[run.program], run.details)
    if options.unlisted or options.may_hide_options or run.stdin_file:
        return False
    is_redis = _SPECS[run.program] == _REDIS
    names = [*options.values("d"), *([] if is_redis else options.operands)]
    environment = {**os.environ, **dict(run.variables)}
    variables = (name for name in _HOST_VARIABLES.get(run.program[0], ()) if name in environment)
    hosts = [*options.values("h"), *(Arg(environment[name]) for name in variables)]
    if not all(map(_is_this_machine, hosts)) or not all(map(_is_local_database, names)):
        return False
    if not is_redis:
        return statements.are_queries([*options.values("c"), *filter(None, [run.stdin])])
    command = options.operands[0].known_text.lower() if options.operands else ""
    return not run.stdin and (command in _REDIS_READS if options.operands else options.has("scan", "bigkeys"))


def is_elsewhere(address: str) -> bool:
    """Return whether a connection string, such as `postgres://host/shop`, names another machine."""
    found = re.match(r"(?!sqlite|file)[\w+:]+://(?:[^/]*@)?([^/?]+)", address)
    # A name without a dot is that of a container or a service beside this one.
    return bool(found and "." in found[1] and not web.is_loopback(Arg(f"http://{found[1]}")))


def _is_this_machine(host: Arg) -> bool:
    return host.value in LOOPBACK or bool(re.fullmatch("/[^,]*", host.value or ""))


def _is_local_database(name: Arg) -> bool:
    """A database's name may be a whole connection string."""
    local_url = r"\w+://([^/@]*@)?(localhost|127\.0\.0\.1|\[::1\])?(:\d+)?(/[\w-]*)?(\?sslmode=\w+)?"
    return bool(re.fullmatch(rf"[\w.-]+|{local_url}", name.value or ""))
