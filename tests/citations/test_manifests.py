import json

import pytest

from stilltrue.citations.manifests import is_manifest, versions

PYPROJECT = """
[build-system]
requires = ["hatchling>=1.27"]
[project]
dependencies = ["Flask_Login[extra] >= 2.0, <3 ; python_version < '3.13'", "rich", "attrs (==23.1)"]
optional-dependencies = { fast = ["orjson~=3.9"] }
[dependency-groups]
dev = ["attrs>=22", { include-group = "test" }]
[tool.poetry.group.docs.dependencies]
sphinx = [{ version = "^7", python = ">=3.9" }, { version = "^5" }]
theme = { git = "https://example.com/theme.git", tag = "v2" }
"""
REQUIREMENTS = """
# django==1.0
-r base.txt
--index-url https://example.com/simple
Django==4.2 \\
    --hash=sha256:abc  # pinned
django-extra==9
./local
-e git+https://example.com/tool.git@v1#egg=tool
"""
LOCK = '[[package]]\nname = "a-b"\nversion = "1.0"\n[[package]]\nname = "a-b"\nversion = "2.0"\n'
NPM_LOCK = {
    "packages": {
        "node_modules/a": {"version": "1.0.0"},
        "node_modules/b/node_modules/a": {"version": "2.0.0"},
        "node_modules/@types/a": {"version": "3.0.0"},
    }
}
CARGO = """
[workspace.dependencies]
serde = "1.0"
[dependencies]
serde = { workspace = true }
web = { package = "actix-web", version = ">= 4, < 5" }
[target.'cfg(unix)'.dev-dependencies]
libc = "0.2"
"""
GO = """module example.com/app
require example.com/a v1.0.0 // indirect
require (
    example.com/b v1.0.0
    example.com/c v1.0.0
)
replace example.com/b => example.com/fork v1.1.0
replace (
    example.com/a v0.9.0 => ../old
    example.com/c v1.0.0 => example.com/c v1.0.1
)
"""
POM = """<project xmlns="http://maven.apache.org/POM/4.0.0">
<properties><base>2.17</base><json.version>${base}.1</json.version><loop>${loop}</loop></properties>
<dependencies>
<dependency><groupId>org.x</groupId><artifactId>json</artifactId><version>${json.version}</version>
  <exclusions><exclusion><artifactId>log</artifactId></exclusion></exclusions></dependency>
<dependency><artifactId>managed</artifactId></dependency>
<dependency><artifactId>range</artifactId><version>[2.0, 10.0)</version></dependency>
<dependency><artifactId>loop</artifactId><version>${loop}</version></dependency>
</dependencies></project>"""
GRADLE = """
plugins { id("org.x.boot") version "3.2.0" }
val jsonVersion = "2.1"
dependencies {
    // implementation("org.x:json:1.0")
    implementation("org.x:json:$jsonVersion")
    /* api 'org.x:log:0.1' */
    api group: 'org.x', name: 'log', version: '1.5'
}
"""
CATALOG = """
[versions]
json = "2.1"
[libraries]
x-json = { module = "org.x:json", version.ref = "json" }
x-log = "org.x:log:1.5"
x-web = { group = "org.x", name = "web", version = { strictly = "[1, 2)" } }
"""
CSPROJ = """\ufeff<Project><PropertyGroup><Log>3.1</Log></PropertyGroup><ItemGroup>
<PackageReference Include="Serilog" Version="$(Log)" />
<PackageReference Include="Dapper"><Version>2.0</Version></PackageReference>
<PackageVersion Include="Polly" Version="8.0" />
</ItemGroup></Project>"""

READ = [
    ("pyproject.toml", PYPROJECT, "flask.login", ("<3,>=2.0",)),
    ("pyproject.toml", PYPROJECT, "rich", ("*",)),
    ("pyproject.toml", PYPROJECT, "attrs", ("==23.1", ">=22")),
    ("pyproject.toml", PYPROJECT, "orjson", ("~=3.9",)),
    ("pyproject.toml", PYPROJECT, "hatchling", (">=1.27",)),
    ("pyproject.toml", PYPROJECT, "sphinx", ("^5", "^7")),
    ("pyproject.toml", PYPROJECT, "theme", ("https://example.com/theme.git#v2",)),
    ("requirements-dev.txt", REQUIREMENTS, "django", ("==4.2",)),
    ("api/requirements/base.txt", REQUIREMENTS, "tool", ("git+https://example.com/tool.git@v1",)),
    ("constraints.txt", "a<2\r\nb\r\n", "a", ("<2",)),
    ("Pipfile", '[[source]]\nname = "a"\n[packages]\nA = "*"', "a", ("*",)),
    ("Pipfile.lock", '{"_meta": {}, "develop": {"a": {"version": "==1.0"}}}', "a", ("==1.0",)),
    *((path, LOCK, "a_b", ("1.0", "2.0")) for path in ("uv.lock", "poetry.lock", "pdm.lock", "Cargo.lock")),
    ("web/package.json", '{"devDependencies": {"@s/a": "^1.2.0"}}', "@s/a", ("^1.2.0",)),
    ("package.json", '{"dependencies": {"a": "2.0 - 10.0"}}', "a", ("2.0 - 10.0",)),
    ("package-lock.json", json.dumps(NPM_LOCK), "a", ("1.0.0", "2.0.0")),
    ("package-lock.json", '{"dependencies": {"b": {"dependencies": {"a": {"version": "1"}}}}}', "a", ("1",)),
    ("yarn.lock", '# v1\n"@s/a@^1", "@s/a@^1.1":\n  version "1.2.0"\n', "@s/a", ("1.2.0",)),
    ("yarn.lock", '__metadata:\n  version: 8\n"a@npm:^1":\n  version: 1.10.0\n', "a", ("1.10.0",)),
    ("pnpm-lock.yaml", "packages:\n  /a/1.0.0_b@2.0.0: {}\n  /ab/3.0.0: {}", "a", ("1.0.0",)),
    ("pnpm-lock.yaml", "packages:\n  /a@1.0.0(b@2.0.0): {}", "a", ("1.0.0",)),
    ("pnpm-lock.yaml", "---\npackages: {}\n---\npackages:\n  '@s/a@1.0.0': {}", "@s/a", ("1.0.0",)),
    ("Cargo.toml", CARGO, "serde", ("1.0",)),
    ("Cargo.toml", CARGO, "actix-web", ("<5,>=4",)),
    ("Cargo.toml", CARGO, "libc", ("0.2",)),
    ("go.mod", GO, "example.com/a", ("v1.0.0",)),
    ("go.mod", GO, "example.com/b", ("example.com/fork v1.1.0",)),
    ("go.mod", GO, "example.com/c", ("v1.0.1",)),
    ("Gemfile", "# gem 'a', '1'\ngem 'a', '~> 7.0',\n  \">= 7.0.4\", require: 'b'", "a", (">=7.0.4,~>7.0",)),
    ("Gemfile", "gem 'a', require: false", "a", ("*",)),
    ("Gemfile.lock", "GEM\n  specs:\n    a (1.2-x86_64-linux)\n    b (2)\n      a (>= 1)\n", "a", ("1.2",)),
    ("composer.json", '{"require": {"X/a": "^2|^1"}, "require-dev": []}', "x/a", ("^1||^2",)),
    ("composer.lock", '{"packages-dev": [{"name": "x/a", "version": "v1.0"}]}', "x/a", ("v1.0",)),
    ("pom.xml", POM, "json", ("2.17.1",)),
    ("pom.xml", POM, "org.x:json", ("2.17.1",)),
    ("pom.xml", POM, "org.y:json", ()),
    ("pom.xml", POM, "log", ()),
    ("pom.xml", POM, "managed", ("*",)),
    ("pom.xml", POM, "range", ("[2.0,10.0)",)),
    ("pom.xml", POM, "loop", ("${loop}",)),
    ("build.gradle.kts", GRADLE, "org.x:json", ("2.1",)),
    ("build.gradle.kts", GRADLE, "org.x.boot", ("3.2.0",)),
    ("build.gradle", GRADLE, "log", ("1.5",)),
    ("gradle/libs.versions.toml", CATALOG, "org.x:json", ("2.1",)),
    ("gradle/libs.versions.toml", CATALOG, "x-log", ("1.5",)),
    ("gradle/libs.versions.toml", CATALOG, "web", ("[1,2)",)),
    ("src/App.csproj", CSPROJ, "serilog", ("3.1",)),
    ("src/App.csproj", CSPROJ, "Dapper", ("2.0",)),
    ("Directory.Packages.props", CSPROJ, "Polly", ("8.0",)),
]


@pytest.mark.parametrize(("path", "text", "name", "expected"), READ, ids=[f"{r[0]} {r[2]}" for r in READ])
def test_each_format_gives_the_versions_of_the_named_dependency_only(path, text, name, expected):
    assert is_manifest(path)
    assert versions(path, text, name) == expected
    assert versions(path, text, "absent") == ()


@pytest.mark.parametrize("path", ["", "notes.txt", "my-package.json", "requirements/a/b.txt", "go.mod/x"])
def test_other_files_are_not_manifests(path):
    assert not is_manifest(path)
    with pytest.raises(ValueError, match="not a known kind"):
        versions(path, "", "a")


@pytest.mark.parametrize(
    ("path", "layout", "one", "other"),
    [
        ("requirements.txt", "a {}", ">= 2.0, <3", "<3,>=2.0"),
        ("package.json", '{{"dependencies": {{"a": "{}"}}}}', ">= 1 <2 || ^3", "^3||<2  >=1"),
    ],
)
def test_layout_does_not_matter(path, layout, one, other):
    assert versions(path, layout.format(one), "a") == versions(path, layout.format(other), "a")


@pytest.mark.parametrize(
    "login", ["me:" + "hunter2@", "hunter2@", "me:" + "p@hunter2@", "me:" + "a/hunter2@"]
)
@pytest.mark.parametrize(
    ("path", "layout"),
    [
        ("requirements.txt", "a @ {}"),
        ("requirements.txt", "{}#egg=a"),
        ("package.json", '{{"dependencies": {{"a": "{}"}}}}'),
        ("Cargo.toml", 'dependencies.a.git = "{}"'),
    ],
)
def test_a_url_loses_its_credentials_but_keeps_its_revision(path, layout, login):
    url = f"https://{login}example.com/a.git@v1?token=" + "hunter2"
    assert versions(path, layout.format(url), "a") == ("https://example.com/a.git@v1",)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", "[project"),
        ("pyproject.toml", "project = 1"),
        ("pyproject.toml", 'project.dependencies = "a"'),
        ("pyproject.toml", "project.dependencies = [1]"),
        ("requirements.txt", "<<<<<<< HEAD\na==1"),
        ("uv.lock", '[[package]]\nname = "a"\nversion = 1'),
        ("Cargo.lock", "[[package]]"),
        ("package.json", "[]"),
        ("package.json", '{"dependencies": {"a": null}}'),
        pytest.param("package.json", "[" * 100_000, id="deep"),
        ("yarn.lock", "<<<<<<< HEAD"),
        ("pnpm-lock.yaml", "packages: ["),
        ("pnpm-lock.yaml", "packages: {1: 2}"),
        pytest.param("pnpm-lock.yaml", "- " * 100_000 + "a", id="deep yaml"),
        ("go.mod", "require (\na v1"),
        ("go.mod", "replace a =>"),
        ("Gemfile.lock", "<<<<<<< HEAD"),
        ("pom.xml", "<project>"),
        ("pom.xml", '<!DOCTYPE p [<!ENTITY a "b">]><p>&a;</p>'),
        ("libs.versions.toml", 'libraries.a = { module = "x:a", version.ref = "missing" }'),
    ],
)
def test_a_malformed_file_is_a_value_error_that_names_it(path, text):
    with pytest.raises(ValueError, match=f"^{path} is malformed$"):
        versions(path, text, "a")
