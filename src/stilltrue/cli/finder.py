"""Finds and loads our own modules directly.

A hook imports over a hundred, and the usual way takes longer to reach most of them than to run them.
"""

import marshal
import os
import sys
from collections.abc import Sequence
from functools import cache
from importlib._bootstrap_external import MAGIC_NUMBER, cache_from_source  # `importlib.util` is slow to load.
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType


class OwnModules:
    """Looks for one source file in the package's folder. Anything else is left to the usual search."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not path or not name.startswith("stilltrue."):
            return None
        stem = name.rpartition(".")[2]
        package = f"{path[0]}{os.sep}{stem}"
        for folder, module, folders in ((path[0], stem, None), (package, "__init__", [package])):
            file = f"{folder}{os.sep}{module}.py"
            try:
                source = os.stat(file)
            except OSError:
                continue
            start, _, end = _bytecode_pattern(folder)
            loader = _Loader(name, file)
            loader.bytecode, loader.source = start + module + end, source
            spec = ModuleSpec(name, loader, origin=file)
            spec.submodule_search_locations, spec.has_location, spec.cached = folders, True, loader.bytecode
            return spec
        return None


class _Loader(SourceFileLoader):
    """Takes bytecode that is plainly up to date. Python's own loader handles any other, and writes it."""

    bytecode: str
    source: os.stat_result

    def get_code(self, fullname: str) -> CodeType | None:
        # This is the header of PEP 552: no flags, and then the source's time and size.
        stamp = int(self.source.st_mtime) << 32 | self.source.st_size << 64
        try:
            with open(self.bytecode, "rb", buffering=0) as file:
                data = file.read()
            if data[:4] == MAGIC_NUMBER and int.from_bytes(data[4:16], "little") == stamp:
                code: CodeType = marshal.loads(data[16:])
                if code.co_filename == self.path:
                    return code
        except OSError:
            pass
        return super().get_code(fullname)


@cache
def _bytecode_pattern(folder: str) -> tuple[str, str, str]:
    """Return the path at which Python keeps bytecode for a folder, parted at the module's name."""
    return cache_from_source(f"{folder}{os.sep}MODULE.py").rpartition("MODULE")


def install() -> None:
    sys.meta_path.insert(0, OwnModules())
