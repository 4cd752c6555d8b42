"""Where each ecosystem keeps the real version. The samples also hold versions that must not be taken."""

import json

import pytest

from stilltrue import InputError
from stilltrue.citations import following
from stilltrue.citations.manifests import follow, formats
from stilltrue.citations.manifests.project import Project, Unfollowable


def followed(files, start, name="a"):
    texts = {path: each if isinstance(each, str) else json.dumps(each) for path, each in files.items()}
    return {f"{path} {value}" for path, value in follow(Project(texts.get, texts.keys), start, name)}


def member(asked, **root):
    return {
        WEB: {"name": "web", "dependencies": {"a": asked}},
        "package.json": {"workspaces": ["p/*"], **root},
    }


def pom(artifact, body, parent=""):
    inherits = f"<parent><artifactId>{parent}</artifactId><version>7</version></parent>" if parent else ""
    return f"<project>{inherits}<artifactId>{artifact}</artifactId>{body}</project>"


def needs(artifact, more=""):
    return f"<dependencies><dependency><artifactId>{artifact}</artifactId>{more}</dependency></dependencies>"


def manages(artifact, version, more=""):
    listed = needs(artifact, f"<version>{version}</version>{more}")
    return f"<dependencyManagement>{listed}</dependencyManagement>"


WEB = "p/web/package.json"
SHA = "0123abc" * 5
PNPM_LOCK = """importers:
  p/web: {dependencies: {a: {specifier: 'catalog:old', version: 1.2.0(peer@5.0.0)}}}
  p/api: {dependencies: {a: {specifier: 'catalog:', version: 2.0.0}}}
packages: {a@1.2.0: {}, a@2.0.0: {}}
"""
BUN_LOCK = """{"packages": {
  "a": ["a@2.0.0", "", {}, "sha512-x//y"], "web/a": ["a@1.2.0", "", {}, ""], "b/a": ["a@3.0.0"],
},}"""
BERRY_LOCK = (
    '__metadata:\n  version: 8\n? "a@npm:^1, a@npm:^1.1"\n:\n  version: 1.2.0\n'
    '"a@npm:^2":\n  version: 2.0.0\n'
)
NPM_LOCK = {
    "node_modules/a": {"version": "2.0.0"},
    "node_modules/b/node_modules/a": {"version": "3.0.0"},
    "p/web/node_modules/a": {"version": "1.2.0", "resolved": "https://example.com/a-1.2.0.tgz"},
}
CARGO_LOCK = f"""package = [
  {{ name = "m", version = "0.1.0", dependencies = ["a 1.2.0"] }},
  {{ name = "n", version = "0.1.0", dependencies = ["a 2.0.0"] }},
  {{ name = "a", version = "1.2.0", source = "git+https://example.com/a?branch=main#{SHA}" }},
  {{ name = "a", version = "2.0.0", source = "registry+https://example.com/index" }},
]"""
UV_LOCK = f"""package = [
  {{ name = "m", version = "1", dependencies = [{{ name = "a", version = "1.2" }}] }},
  {{ name = "a", version = "1.2", source = {{ git = "https://example.com/a?tag=v1#{SHA}" }} }},
  {{ name = "a", version = "2.0", source = {{ registry = "https://example.com/simple" }} }},
]"""
CATALOG = """[versions]
v = "1.2"
[libraries]
x-a = { module = "x:a", version.ref = "v" }
newer = "x:a:2.0"
[bundles]
all = ["x-a"]
"""
PYPROJECT = '[project]\nname = "m"\ndependencies = ["a"]\n'
CASES = {
    "pnpm's named catalog": (
        {
            WEB: {"dependencies": {"a": "catalog:old"}},
            "pnpm-workspace.yaml": "packages: ['p/*']\ncatalog: {a: ^2}\ncatalogs: {old: {a: ^1}}",
            "pnpm-lock.yaml": PNPM_LOCK,
        },
        {"pnpm-workspace.yaml ^1", "pnpm-lock.yaml 1.2.0"},
    ),
    "pnpm 5 with peers": (
        {"package.json": {"dependencies": {"a": "^1"}}, "pnpm-lock.yaml": "dependencies: {a: 1.2.0_b@5.0.0}"},
        {"package.json ^1", "pnpm-lock.yaml 1.2.0"},
    ),
    "Bun's catalog": (
        {
            WEB: member("catalog:")[WEB],
            "package.json": {"workspaces": {"packages": ["p/*"], "catalog": {"a": "^1"}}},
            "bun.lock": BUN_LOCK,
        },
        {"package.json ^1", "bun.lock 1.2.0"},
    ),
    "Yarn's catalog and long key": (
        {**member("catalog:"), ".yarnrc.yml": "catalog: {a: ^1}", "yarn.lock": BERRY_LOCK},
        {".yarnrc.yml ^1", "yarn.lock 1.2.0"},
    ),
    "Yarn 1 from git": (
        {
            "package.json": {"dependencies": {"a": "me/a"}},
            "yarn.lock": f'a@me/a:\n  version "1.0.0"\n  resolved "https://example.com/me/a/tar.gz/{SHA}"\n',
        },
        {"package.json me/a", f"yarn.lock 1.0.0#{SHA}"},
    ),
    "npm's workspace": (
        {**member("^1"), "package-lock.json": {"packages": NPM_LOCK}},
        {f"{WEB} ^1", "package-lock.json 1.2.0"},
    ),
    "a package outside the workspace": (
        {**member("^1", workspaces=["p/*", "!p/web"]), "package-lock.json": {"packages": NPM_LOCK}},
        {f"{WEB} ^1"},
    ),
    "overrides": (
        {
            **member(
                "^1",
                overrides={"a": "1.1.0", "b": {"a": "9"}},
                resolutions={"**/a": "1.2.0", "b/a": "9", "@s/a": "9"},
                pnpm={"overrides": {"a@>=1 <2": "1.3.0", "b>a": "9", "web>a": "1.4.0"}},
            ),
        },
        {f"{WEB} ^1", *(f"package.json 1.{minor}.0" for minor in (1, 2, 3, 4))},
    ),
    "workspace:*": (
        {**member("workspace:*"), "p/a/package.json": {"name": "a", "version": "1.2.0"}},
        {f"{WEB} workspace:*", "p/a/package.json 1.2.0"},
    ),
    "Cargo's workspace": (
        {
            "m/Cargo.toml": '[package]\nname = "m"\n[dependencies]\nalias.workspace = true',
            "Cargo.toml": '[workspace.dependencies]\nalias = { package = "a", version = "1" }\n'
            '[patch.crates-io]\na = { git = "https://example.com/a", branch = "main" }',
            "Cargo.lock": CARGO_LOCK,
        },
        {"Cargo.toml 1", "Cargo.toml https://example.com/a#main", f"Cargo.lock 1.2.0#{SHA}"},
    ),
    "uv's workspace": (
        {
            "p/m/pyproject.toml": PYPROJECT,
            "pyproject.toml": '[tool.uv]\nworkspace.members = ["p/*"]\nconstraint-dependencies = ["a<2"]\n'
            'sources.a = { git = "https://example.com/a", tag = "v1" }',
            "uv.lock": UV_LOCK,
        },
        {
            "p/m/pyproject.toml *",
            "pyproject.toml <2",
            "pyproject.toml https://example.com/a#v1",
            f"uv.lock 1.2#{SHA}",
        },
    ),
    "Poetry's and PDM's revisions": (
        {
            "pyproject.toml": PYPROJECT,
            "poetry.lock": '[[package]]\nname = "a"\nversion = "1"\nsource.resolved_reference = "abc"',
            "pdm.lock": '[[package]]\nname = "a"\nversion = "1"\ngit = "https://example.com/a"\n'
            'revision = "def"',
        },
        {"pyproject.toml *", "poetry.lock 1#abc", "pdm.lock 1#def"},
    ),
    "pip's includes": (
        {
            "api/requirements.txt": "-r deps/base.pip\n-r requirements.txt\n",
            "api/deps/base.pip": "--constraint=../../pins.txt\r\na>=1\r\n",
            "pins.txt": "a==1.2\nb==9\n",
        },
        {"api/deps/base.pip >=1", "pins.txt ==1.2"},
    ),
    "a constraint alone": ({"requirements.txt": "-c pins.txt\nb\n", "pins.txt": "a==1.2"}, set()),
    "pip-compile": (
        {"requirements.in": "a", "requirements.txt": "a==1.2"},
        {"requirements.in *", "requirements.txt ==1.2"},
    ),
    "go.work's highest version": (
        {"m/go.mod": "require a v1.9.0", "n/go.mod": "require a v1.10.0", "go.work": "use (\n./m\n./n\n)"},
        {"n/go.mod v1.10.0"},
    ),
    "go.work's replacement": (
        {
            "m/go.mod": "require a v1.0.0\nreplace a => old v1.0.0",
            "go.work": "use ./m\nreplace a => fork v1.2.0",
        },
        {"go.work fork v1.2.0"},
    ),
    "Bundler from git": (
        {
            "Gemfile": "gem 'a', github: 'me/a',\n  branch: 'main'\ngem 'b', tag: 'v9'\n",
            "Gemfile.lock": "GIT\n  revision: abc\n  specs:\n    a (1.2)\n\n"
            "GIT\n  revision: def\n  specs:\n    b (9)\n",
        },
        {"Gemfile *", "Gemfile me/a#main", "Gemfile.lock 1.2#abc"},
    ),
    "Composer's branch": (
        {
            "composer.json": {"require": {"a": "dev-main"}},
            "composer.lock": {
                "packages": [{"name": "a", "version": "dev-main", "source": {"reference": "abc"}}]
            },
        },
        {"composer.json dev-main", "composer.lock dev-main#abc"},
    ),
    "Maven's parent with the child's property": (
        {
            "m/pom.xml": pom("m", "<properties><v>1.2</v></properties>" + needs("a"), "top"),
            "parent/pom.xml": pom("top", "<properties><v>9</v></properties>" + manages("a", "${v}")),
        },
        {"m/pom.xml 1.2"},
    ),
    "Maven's BOM in the repository": (
        {
            "pom.xml": pom("m", needs("a") + manages("bom", "1", "<scope>import</scope>")),
            "bom/pom.xml": pom("bom", manages("a", "1.2")),
            "template/pom.xml": "<bom",
        },
        {"bom/pom.xml 1.2"},
    ),
    **{
        f"Gradle's {use}": (
            {
                "app/build.gradle": f"dependencies {{ implementation {use} }}",
                "build.gradle": "apply from: \"$rootDir/deps.gradle\"\next { fromExt = '1.2' }",
                "deps.gradle": "ext.versions = [lib: '1.2']\next.deps = [lib: \"x:a:${versions.lib}\"]",
                "gradle.properties": "aVersion = 1.2\nb.version=9\na.version=1.2",
                "gradle/libs.versions.toml": CATALOG,
                "buildSrc/src/main/kotlin/V.kt": 'object V { const val A = "1.2" }',
            },
            {f"{place} 1.2"},
        )
        for use, place in {
            '"x:a:$aVersion"': "gradle.properties",
            '"x:a:${property("a.version")}"': "gradle.properties",
            "group: 'x', name: 'a', version: aVersion": "gradle.properties",
            "'x:a:' + rootProject.ext.fromExt": "build.gradle",
            "deps.lib": "deps.gradle",
            "libs.x.a": "gradle/libs.versions.toml",
            "libs.bundles.all": "gradle/libs.versions.toml",
            '"x:a:${libs.versions.v.get()}"': "gradle/libs.versions.toml",
            '"x:a:${V.A}"': "buildSrc/src/main/kotlin/V.kt",
        }.items()
    },
    "NuGet's central version": (
        {
            "src/m/m.fsproj": '<Project><PackageReference Include="A" /></Project>',
            "Directory.Packages.props": '<Project><PackageVersion Include="a" Version="$(av)" /></Project>',
            "Directory.Build.props": '<P><Import Project="$(MSBuildThisFileDirectory)eng\\V.props"/></P>',
            "eng/V.props": "<Project><PropertyGroup><AV>1.2</AV></PropertyGroup></Project>",
        },
        {"eng/V.props 1.2"},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_dependency_is_followed_to_its_real_value(case):
    files, expected = CASES[case]
    start = next(iter(files))
    assert followed(files, start) == expected
    assert followed(files, start, "absent") == set()


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"package.json": {"dependencies": {"a": "^1"}}, "bun.lockb": ""}, "bun.lockb, which is binary"),
        ({"package.json": {"dependencies": {"a": "catalog:"}}}, "catalog 'default', which does not list"),
        ({"package.json": {"dependencies": {"a": "^1"}}, "yarn.lock": "<<<<<<<"}, "yarn.lock is malformed"),
        ({"Cargo.toml": "dependencies.a.workspace = true"}, "a workspace that does not list it"),
        ({"requirements.txt": "-c https://example.com/pins.txt\na>=1"}, "not in the repository"),
        ({"requirements.txt": "-c ../../pins.txt\na"}, "not in the repository"),
        ({"pom.xml": pom("m", needs("a"), "boot")}, "may come with dep:boot"),
        (
            {"pom.xml": pom("m", needs("a", "<version>${v}</version>"))},
            "which no file in the repository sets",
        ),
        ({"build.gradle": 'api "x:a:$v"'}, "which no file in the repository sets"),
        ({"build.gradle": 'api "x:a"'}, "a platform or a plugin"),
        ({"m.csproj": '<P><PackageReference Include="a" Version="$(V)"/></P>'}, "which no file"),
    ],
)
def test_what_cannot_be_followed_says_why(files, reason):
    with pytest.raises(Unfollowable, match=reason):
        followed(files, next(iter(files)))


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": PYPROJECT + '[tool.uv.sources]\na.git = "URL"'},
        {"Gemfile": 'gem "a", git: "URL"'},
        {"package.json": '{"overrides": {"a": "git+URL"}}'},
        {"package.json": '{"dependencies": {"a": "patch:a@https%3A//me%3Ahunter2%40example.com/a#x.patch"}}'},
        {"pnpm-lock.yaml": "packages: {'a@git+URL#abc': {}}"},
        {"bun.lock": '{"packages": {"a": ["a@git+URL#abc"]}}'},
    ],
)
def test_no_credentials_are_kept(files):
    url = "https://me:" + "hunter2@example.com/a?token=" + "hunter2"
    found = str(followed({path: text.replace("URL", url) for path, text in files.items()}, next(iter(files))))
    assert "example.com/a" in found and "hunter2" not in found


def test_a_lock_file_that_would_fill_the_memory_is_not_read(repo, monkeypatch):
    monkeypatch.setattr(following, "MAX_ENTRIES", 100)
    repo.write("package.json", json.dumps({"dependencies": {"a": "^1"}}))
    repo.write("package-lock.json", json.dumps({"packages": {}, "more": [[]] * 60}))
    with pytest.raises(InputError, match=r"package-lock\.json has over 100 lines or entries"):
        repo.cite("dep:a")


def test_toml_of_too_many_tables_is_refused_and_dots_in_values_do_not_count(monkeypatch):
    monkeypatch.setattr(formats, "MAX_TOML_TABLES", 5)
    assert formats.load_toml("a = '1.2.3.4.5.6.7' # .......\nb = \"[[[[[[\"")["b"] == "[" * 6
    with pytest.raises(ValueError, match="too many tables"):
        formats.load_toml("[a.b.c]\n[d.e.f]")
