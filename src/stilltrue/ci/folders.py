"""Restores and saves folder stores in a workflow, and gives `actions/cache` its inputs."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from stilltrue.base.words import plural
from stilltrue.ci.report import Finding, Report, Section
from stilltrue.errors import InputError
from stilltrue.github import actions
from stilltrue.repository import Repository
from stilltrue.work.folders import model
from stilltrue.work.folders.cache_memory import WIPED, is_in_use
from stilltrue.work.folders.model import FolderStore, FolderTransfer, PartialSaveError


def locate(repository: Repository, id: str, options: Mapping[str, Any]) -> Report:
    if not (cache := _only_cache(repository.folders.list(id, **options))):
        return Report("ok", "No cache memory needs downloading.")
    if is_in_use(cache):
        return Report("ok", "The cache memory is already here, and a download would overwrite newer files.")
    keys = ("cache-key", cache.key), ("cache-restore-keys", "\n".join(cache.restore_keys))
    return Report("ok", f"Looking for the cache {cache.key}.", outputs=(*keys, ("cache-path", cache.dir)))


def restore(repository: Repository, id: str, options: Mapping[str, Any]) -> Report:
    done = repository.folders.restore(id, **options)
    for store in (each.store for each in done):
        # The command cache lives in this folder, wherever it is, so that it is carried too.
        if (store.kind, store.id) == ("cache", "default"):
            actions.set_env("STILLTRUE_CACHE_FOLDER", store.dir)
    return _report(done, "Restored")


def save(repository: Repository, id: str, options: Mapping[str, Any], delete_missing: bool) -> Report:
    cache = _only_cache(repository.folders.list(id, **options))
    try:
        done = repository.folders.save(id, delete_missing=delete_missing, **options)
    except PartialSaveError as error:
        done = error.transfers
    report = _report(done, "Saved")
    if any(each.unsaved or (".", WIPED) in each.left_out for each in done):
        report = report._replace(headline="Not every file was saved.", status=PartialSaveError.exit_status)
    # A cache that was wiped, or could not be screened, is not uploaded.
    if cache and any(each.store == cache and "." not in dict(each.left_out) for each in done):
        # An entry can never be replaced, so each save in a run, or in a rerun, needs a key of its own.
        upload = ("cache-key", f"{cache.key}-{os.urandom(4).hex()}"), ("cache-path", cache.dir)
        return report._replace(outputs=(*report.outputs, *upload))
    return report


def _only_cache(stores: Iterable[FolderStore]) -> FolderStore | None:
    caches = [store for store in stores if store.kind == "cache"]
    if len(caches) > 1:
        ids = ", ".join(store.id for store in caches)
        raise InputError(f"one step carries one cache memory; give each of {ids} a step, with its id")
    return caches[0] if caches else None


def _report(done: Sequence[FolderTransfer], verb: str) -> Report:
    remarks = tuple(Finding(line, level="warning") for each in done for line in model.remarks(each))
    stores = Section("Stores", tuple(Finding(model.headline(each, verb)) for each in done))
    return Report(
        "partial" if remarks else "ok",
        f"{verb} {plural(len(done), 'folder store')}.",
        (stores, Section("Needs attention", remarks)),
        outputs=(("dir", done[0].store.dir),) if len(done) == 1 else (),
    )
