"""Tells build output and caches from what cannot be made again, by names and markers."""

import os
from fnmatch import fnmatchcase

from stilltrue.base.paths import join

# These hold nothing that a person wrote, even where a project has forgotten to ignore them.
_GENERATED_FOLDERS = """__pycache__ __pypackages__ node_modules bower_components .pytest_cache .mypy_cache
    .ruff_cache .pytype .pyre .hypothesis .tox .nox .eggs .ipynb_checkpoints htmlcov .next .nuxt .svelte-kit
    .angular .astro .docusaurus .turbo .parcel-cache .vite .nyc_output .sass-cache .pnpm-store .gradle
    .dart_tool .stack-work dist-newstyle .zig-cache zig-cache elm-stuff deriveddata cmakefiles
    autom4te.cache""".split()
_GENERATED_ENDINGS = """.egg-info .dist-info .pyc .pyo .o .class .tsbuildinfo .ds_store thumbs.db .eslintcache
    .coverage""".split()
_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta")
# These are taken for output only where git ignores them.
_OUTPUT_FOLDERS = """builds target obj pods temp log caches test-results testresults playwright-report wheels
    sdist ebin expo nx serverless aws-sam jspm_packages storybook-static cxx metals bloop bsp doctrees pixi
    direnv""".split()
# And these only where it ignores the whole folder, as they are also the names of folders of sources.
_OUTPUT_IF_WHOLE = """bin lib lib64 libs es esm cjs debug release pkg vendor deps carthage gen site public
    cover output artifacts classes kotlin""".split()
_FIRST_WORDS = ("build", "dist", "venv", "coverage", "bazel", "cmake")
_LAST_WORDS = ("build", "dist", "out", "cache", "coverage", "venv", "tmp", "generated", "logs")
_OUTPUT_ENDINGS = """.log .tmp .temp .pid .cache .out .a .so .dylib .dll .exe .obj .lib .pdb .d .lo .la .rlib
    .wasm .jar .war .whl .egg .gem .nupkg .vsix .apk .map .min.js .min.css .d.ts .test .prof .lcov .gcda .gcno
    .profraw .beam .elc .mo .aux .toc .bbl .blg .fls .fdb_latexmk .synctex.gz .lock -lock.json -lock.yaml
    coverage.xml coverage.json coverage.html junit.xml lcov.info compile_commands.json .pb.go
    _pb2.py""".split()
_OUTPUT_FILES = (".coverage.*", "*.log.[0-9]*", "*.generated.*", "*.gen.*", "*.g.dart", "*_gen.go")
_REPORT_ENDINGS = (".xml", ".json", ".sarif", ".html", ".txt")
_REPORT_WORDS = ("report", "result", "junit", "lint", "cover", "test")
_PRECIOUS = """.env* *.env *.db *.sqlite* *.duckdb *.rdb *.sql *.dump *.pem *.key *.p12 *.pfx *.jks *.keystore
    *.tfstate* *.tfvars *.local *.local.* local.* *secret* *credential* config.* *.config.* settings.*
    uploads""".split()
_SOURCES = {".js": (".ts", ".tsx", ".coffee"), ".css": (".scss", ".sass", ".less"), ".pdf": (".tex",)}
_PROGRAM_SIGNS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def is_generated(root: str, relative: str) -> bool:
    """Return whether a path is, or is inside, something that only tools write."""
    parts = relative.rstrip("/").split("/")
    for count, part in enumerate(map(str.lower, parts), 1):
        if part in _GENERATED_FOLDERS or part.endswith(tuple(_GENERATED_ENDINGS)):
            return True
        if any(os.path.lexists(join(root, *parts[:count], each)) for each in _MARKERS):
            return True
    return False


def is_output(root: str, relative: str, ignored: str) -> bool:
    """Return whether an ignored path can be made again. `ignored` is the path or folder that git ignores.

    The path of a folder ends in a slash.
    """
    if is_generated(root, relative):
        return True
    *folders, name = relative.lower().split("/")
    # The folders that are ignored as a whole begin here, if there are any.
    first = ignored.rstrip("/").count("/")
    if any(map(_is_output_folder, folders[first:])):
        return True
    if folders[first:] and folders[first].lstrip("._") in _OUTPUT_IF_WHOLE:
        return True
    if any(fnmatchcase(name or folders[-1], glob) for glob in _PRECIOUS):
        return False
    if first and _is_output_folder(folders[first - 1]):  # as with `logs/*`
        return True
    if name.endswith(tuple(_OUTPUT_ENDINGS)) or any(fnmatchcase(name, glob) for glob in _OUTPUT_FILES):
        return True
    return bool(name) and _is_compiled(join(root, relative))


def is_product(path: str) -> bool:
    """Return whether a file that a tool is told to write looks like the result of its last run."""
    name = os.path.basename(path).lower()
    is_report = name.endswith(_REPORT_ENDINGS) and any(word in name for word in _REPORT_WORDS)
    return is_report or name.endswith((*_OUTPUT_ENDINGS, ".o")) or _is_compiled(path)


def _is_output_folder(name: str) -> bool:
    words = name.replace("_", "-").replace(".", "-").strip("-").split("-")
    return name.lstrip("._") in _OUTPUT_FOLDERS or words[0] in _FIRST_WORDS or words[-1] in _LAST_WORDS


def _is_compiled(path: str) -> bool:
    stem, ending = os.path.splitext(path)
    if any(os.path.isfile(stem + source) for source in _SOURCES.get(ending, ())):
        return True
    if not os.path.isfile(path) or not os.access(path, os.X_OK | os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(4) in _PROGRAM_SIGNS
