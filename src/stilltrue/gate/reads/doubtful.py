"""Names the files that often hold secrets and often do not, so that their content has to decide."""

from stilltrue.base import globs
from stilltrue.gate.model import name_words

PROFILES = ".bashrc .bash_profile .profile .zshrc .zshenv .zprofile".split()
NAMES = """.env .env.* .env-* .env_* *.env .envrc .envrc.* .flaskenv .secrets secrets.*
    credentials.* .npmrc .yarnrc .yarnrc.yml .bunfig.toml pip.conf .gemrc auth.json nuget.config .sentryclirc
    *.tfvars *.tfvars.json *.pem local.settings.json wp-config.php kubeconfig *.kubeconfig
    *.secrets.yaml""".split()
NAMES += PROFILES
GIT_SETTINGS = ".git/config"
"""A remote's address or a header in there may have a token in it."""
_SAMPLE_WORDS = frozenset("example examples sample template tmpl tpl dist defaults schema".split())
_CODE_ENDINGS = "py pyi pyc js mjs cjs jsx ts tsx go rs rb java kt cs swift c h md mdx html sh tf".split()


def includes(path: str) -> bool:
    """Return whether a file is of a kind that often holds secrets, and is neither a template nor code."""
    name = path.rpartition("/")[2].lower()
    if is_gits(path):
        return True
    if not any(globs.names(glob, name) for glob in NAMES):
        return False
    words = name_words(name)
    return words[-1] not in _CODE_ENDINGS and _SAMPLE_WORDS.isdisjoint(words)


def is_gits(path: str) -> bool:
    return path.lower().endswith(f"/{GIT_SETTINGS}")


def is_settings(path: str) -> bool:
    """Return whether a file is named as one with `NAME=value` lines."""
    name = path.rpartition("/")[2].lower()
    return ".env" in name or name.endswith(".vars")
