"""Reads a ref or its log as git would write it to a file, whichever way the repository stores them."""

import os

from stilltrue.git.checkout import Checkout, read_git_file


def log(checkout: Checkout, ref: str) -> str:
    """Return the reflog of HEAD or of a ref as git writes it to a file, or an empty string."""
    if has_reftable(checkout):
        from stilltrue.git import reftable

        return reftable.log(checkout, ref)
    return read_git_file(_folder_of(checkout, ref), "logs", ref)


def has_reftable(checkout: Checkout) -> bool:
    return os.path.isdir(os.path.join(checkout.common_dir, "reftable"))


def loose(checkout: Checkout, ref: str) -> str:
    """Return an id, or `ref: ` and another ref's name, or an empty string if a ref is packed or absent."""
    if has_reftable(checkout):
        return in_tables(checkout).get(ref, "")
    return read_git_file(_folder_of(checkout, ref), ref).strip()


def _folder_of(checkout: Checkout, ref: str) -> str:
    return checkout.git_dir if ref == "HEAD" else checkout.common_dir


def in_tables(checkout: Checkout) -> dict[str, str]:
    from stilltrue.git import reftable

    return reftable.refs(checkout)
