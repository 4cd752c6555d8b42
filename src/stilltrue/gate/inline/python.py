"""Reads inline Python by its syntax tree, so that imports are followed and no string is taken for code."""

import ast
import warnings
from collections.abc import Iterator

from stilltrue.base.paths import join
from stilltrue.gate.inline import reading
from stilltrue.gate.inline.reading import DELETES, EVALUATES, NETWORK, SECRET, SPAWNS, UNREADABLE, Reading
from stilltrue.gate.secret_names import is_secret_variable
from stilltrue.shell.records import GAP

_HTTP = "urllib.request urllib2 urllib3 http.client requests httpx aiohttp pycurl"
# A name stands for all below it too, and one that ends in `*` for all that begin so.
_NAMES = {
    DELETES: "os.remove os.unlink os.rmdir os.removedirs os.truncate shutil.rmtree shutil.move send2trash",
    SPAWNS: """subprocess os.system os.popen os.exec* os.spawn* os.posix_spawn* os.fork* os.kill* os.startfile
        pty asyncio.create_subprocess* asyncio.subprocess pexpect sh plumbum invoke fabric ctypes webbrowser
        git docker""",
    NETWORK: f"""{_HTTP} socket.socket socket.create_* asyncio.open_connection ftplib smtplib imaplib poplib
        telnetlib xmlrpc websocket websockets grpc paramiko boto3 botocore google.cloud azure kubernetes
        psycopg* asyncpg pymysql MySQLdb mysql pymongo redis elasticsearch openai anthropic stripe twilio
        slack_sdk github huggingface_hub""",
    SECRET: "keyring netrc dotenv.dotenv_values dotenv.get_key",
    EVALUATES: "eval exec __import__ importlib.import_module runpy.run_path",
}
_DELETING_METHODS = """unlink rmdir rmtree drop_all drop_database drop_collection delete_many delete_one
    flushall flushdb""".split()
_PATHS = ("pathlib.Path", "os.path.join", "os.path.expanduser", "os.path.abspath", "str")
_NEVER_SHOW = "print os.path.exists os.path.isfile os.path.getsize os.stat dotenv.load_dotenv".split()
_INSPECTING = ("print", "dir", "help", "hasattr")
_COPIES = ("shutil.copy", "shutil.copy2", "shutil.copyfile", "os.rename", "os.replace")


def read(code: str) -> Reading:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
        return _Reader(tree).read()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        why = "is partly unknown until it runs" if GAP in code else "is not Python that can be read"
        return Reading(acts=((UNREADABLE, why),))


class _Reader:
    def __init__(self, tree: ast.AST) -> None:
        self._nodes = list(ast.walk(tree))
        self._parents = {child: node for node in self._nodes for child in ast.iter_child_nodes(node)}
        constants = (node.value for node in self._nodes if isinstance(node, ast.Constant))
        self._texts = [each for each in constants if isinstance(each, str)]
        self._imported: dict[str, str] = {}
        self._wholly_imported: list[str] = []
        self._values: dict[str, ast.expr | None] = {}
        for node in self._nodes:
            self._note_binding(node)

    def read(self) -> Reading:
        acts = dict.fromkeys(act for node in self._nodes for act in self._acts(node))
        opened = [each for node in self._nodes if isinstance(node, ast.Call) for each in self._opened(node)]
        is_followed = all(path for path, _ in opened) and opened
        return Reading(
            acts=tuple(acts),
            reads=tuple(path for path, mode in opened if path and ("r" in mode or "+" in mode)),
            writes=tuple((path, "w" in mode) for path, mode in opened if path and set(mode) & set("wax+")),
            texts=() if is_followed else tuple(filter(reading.may_be_path, self._arguments())),
        )

    def _arguments(self) -> Iterator[str]:
        """Yield the literals that are not merely compared, used as a key, or given to what shows no file."""
        for node in self._nodes:
            is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if is_text and not self._is_unopened(node):
                yield self._path(node) or ""

    def _is_unopened(self, node: ast.AST) -> bool:
        match parent := self._parents[node]:
            case ast.Call(function) if self._name(function) in _NEVER_SHOW:
                return True
            case ast.Call(function) if self._name(function) == "pathlib.Path":
                return getattr(self._parents[parent], "attr", "") in ("exists", "is_file", "stat")
        return isinstance(parent, ast.Compare | ast.Subscript)

    def _note_binding(self, node: ast.AST) -> None:
        match node:
            case ast.Import(names):
                self._imported |= {each.asname: each.name for each in names if each.asname}
                self._imported |= {(top := e.name.partition(".")[0]): top for e in names if not e.asname}
            case ast.ImportFrom(str(module), [ast.alias("*")]):
                self._wholly_imported.append(module)
            case ast.ImportFrom(str(module), names):
                self._imported |= {each.asname or each.name: f"{module}.{each.name}" for each in names}
            case ast.Name(name, ast.Store()):
                parent = self._parents[node]
                if isinstance(parent, ast.Assign) and name not in self._values:
                    self._values[name] = parent.value
                else:
                    self._values[name] = None

    def _name(self, node: ast.AST) -> str:
        """Return the dotted name of what an expression refers to, if that is imported or built in."""
        match node:
            case ast.Name(name, ast.Load()) if name in self._imported:
                return self._imported[name]
            case ast.Name(name, ast.Load()) if name not in self._values:
                starred = (
                    f"{module}.{name}" for module in self._wholly_imported if module in ("os", "shutil")
                )
                return next((each for each in starred if _kind_of(each)), name)
            case ast.Attribute(value, attribute) | ast.Call(
                ast.Name("getattr"), [value, ast.Constant(str(attribute)), *_]
            ):
                return f"{owner}.{attribute}" if (owner := self._name(value)) else ""
            case ast.Call(function, [ast.Constant(str(module)), *_]):
                return module if self._name(function) in ("__import__", "importlib.import_module") else ""
        return ""

    def _acts(self, node: ast.AST) -> Iterator[tuple[str, str]]:
        parent = self._parents.get(node)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            method = node.func.attr
            if method in _DELETING_METHODS or (method == "delete" and not node.args):
                yield DELETES, self._name(node.func) or f".{method}()"
            elif method.startswith("execute") and (statement := reading.destructive_sql(self._texts)):
                yield DELETES, statement
        if isinstance(node, ast.ImportFrom) and node.names[0].name == "*" and _kind_of(node.module or ""):
            yield _kind_of(node.module or ""), node.module or ""
        name = self._name(node)
        # Only the whole of a dotted name counts, and `__import__("json")` is the name `json`.
        if not name or (parent and self._name(parent)):
            return
        if name.startswith(("os.environ", "os.getenv")):
            yield from self._variables(node, name)
        elif (kind := _kind_of(name)) and not self._is_only_looked_at(node, name):
            is_local = _is_among(name, _HTTP) and reading.stays_on_this_machine(self._texts)
            if not is_local:
                yield kind, name

    def _is_only_looked_at(self, node: ast.AST, name: str) -> bool:
        """Printing a module or its version, or catching its error, does nothing."""
        last, parent = name.rpartition(".")[2], self._parents[node]
        if (last.startswith("__") and "." in name) or last.isupper() or last.endswith(("Error", "Exception")):
            return True
        is_argument = isinstance(parent, ast.Call) and parent.func is not node
        return is_argument and self._name(getattr(parent, "func", node)) in _INSPECTING

    def _variables(self, node: ast.AST, name: str) -> Iterator[tuple[str, str]]:
        match self._parents[node]:
            case ast.Subscript(_, _, ast.Store() | ast.Del()) | ast.Compare():
                return
            case ast.Call() if name.endswith((".setdefault", ".update", ".keys")):
                return
            case ast.Subscript(_, ast.Constant(str(key))) | ast.Call(_, [ast.Constant(str(key)), *_]):
                user = self._parents[self._parents[node]]
                is_test = isinstance(user, ast.Compare | ast.UnaryOp) or (
                    isinstance(user, ast.Call) and self._name(user.func) in ("bool", "len")
                )
                if is_secret_variable(key) and not is_test:
                    yield SECRET, key
            case _:
                yield SECRET, name

    def _opened(self, call: ast.Call) -> Iterator[tuple[str | None, str]]:
        """Yield each file that a call opens, if its path is known, with the mode."""
        name, args = self._name(call.func), call.args
        modes = [each.value for each in call.keywords if each.arg == "mode"]
        if name in ("open", "io.open", "codecs.open") and args:
            yield self._path(args[0]), _mode([*args[1:2], *modes])
        elif name in _COPIES and len(args) > 1:
            yield from ((self._path(args[0]), "r"), (self._path(args[1]), "w"))
        elif isinstance(call.func, ast.Attribute):
            path, method = call.func.value, call.func.attr
            if method in ("read_text", "read_bytes", "write_text", "write_bytes"):
                yield self._path(path), method[0]
            elif method == "open":
                yield self._path(path), _mode([*args[:1], *modes])

    def _path(self, node: ast.AST | None, depth: int = 0) -> str | None:
        """Return the text of an expression that is made of literals and the usual ways to join paths."""
        parts: list[ast.expr | None]
        match node:
            case ast.Constant(str(text)):
                return text if reading.may_be_path(text) else None
            case ast.Call(function, []) if self._name(function) == "pathlib.Path.home":
                return "~"
            case ast.Name(name):
                parts = [self._values.get(name)]
            case ast.BinOp(left, ast.Div(), right):
                parts = [left, right]
            case ast.Call(ast.Attribute(value, "expanduser" | "resolve"), []):
                parts = [value]
            case ast.Call(function, [_, *_] as args) if self._name(function) in _PATHS:
                parts = list(args)
            case _:
                return None
        texts = [self._path(each, depth + 1) for each in parts] if depth < 6 else [None]
        return None if None in texts else join("", *filter(None, texts))


def _mode(given: list[ast.expr]) -> str:
    match given:
        case [ast.Constant(str(mode)), *_]:
            return mode
    return "r+" if given else "r"


def _kind_of(name: str) -> str:
    return next((kind for kind, names in _NAMES.items() if _is_among(name, names)), "")


def _is_among(name: str, names: str) -> bool:
    starts = (each[:-1] if each.endswith("*") else f"{each}." for each in names.split())
    return f"{name}.".startswith(tuple(starts))
