"""Finds our own modules directly. A hook imports a hundred, and the usual search is a tenth of that time."""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader


class OwnModules:
    """Looks for one source file in the package's folder. Anything else is left to the usual search."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not path or not name.startswith("stilltrue."):
            return None
        stem = f"{path[0]}{os.sep}{name.rpartition('.')[2]}"
        for file, folders in ((f"{stem}.py", None), (f"{stem}{os.sep}__init__.py", [stem])):
            if os.access(file, os.R_OK):
                spec = ModuleSpec(name, SourceFileLoader(name, file), origin=file)
                spec.submodule_search_locations, spec.has_location = folders, True
                return spec
        return None


def install() -> None:
    sys.meta_path.insert(0, OwnModules())
