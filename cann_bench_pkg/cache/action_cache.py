"""The results of actions, by key."""

import json
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache

from cann_bench_pkg.cache.action_result import ActionResult
from cann_bench_pkg.cache.content_store import ContentStore
from cann_bench_pkg.cache.digest_cache import MISSING_FILE_DIGEST, DigestCache
from cann_bench_pkg.util.file_tree import File

_DIGESTS_RECORD = "installed"
_MISSING_FILES_REASON = "its cached files are corrupt or missing"


class ActionCache:
    """An entry is valid while the external files that its action read have the same digests."""

    def __init__(self, store: ContentStore) -> None:
        self.store = store
        self.digest_cache = DigestCache(store.get_json(_DIGESTS_RECORD))
        # Thousands of actions read the same few tools and system headers.
        self.get_file_digest: Callable[[str], str] = cache(self.digest_cache.get_digest)
        self._get_digest_listing: Callable[[str | None], dict[str, str] | None] = cache(
            self._read_digest_listing
        )
        self._get_invalidation_reason: Callable[[str | None], str | None] = cache(
            self._find_invalidation_reason
        )
        self._get_names: Callable[[str | None], frozenset[str] | None] = cache(self._read_names)

    def lookup_result(self, key: str) -> ActionResult | None:
        entry = self.store.get_json(f"result {key}")
        if not entry or self._get_invalidation_reason(entry["installed"]):
            return None
        names = self._get_names(entry["names"]) if "names" in entry else None
        if names is None:
            return None
        files = {}
        for path, (sha256, executable) in entry["files"].items():
            file = self.store.get_file(sha256, executable=executable)
            if file is None:
                return None
            files[path] = file
        digests = self._get_digest_listing(entry["installed"]) or {}
        return ActionResult(
            files,
            entry["log"],
            digests,
            entry["seconds"],
            is_cached=True,
            searched_names=names,
            found_digests=entry["found"],
        )

    def store_result(self, key: str, result: ActionResult, *, is_cacheable: bool) -> ActionResult:
        """Move the files of `result` into the store, and return it with their new locations."""
        files = {path: self.store.put_file(file) for path, file in result.files.items()}
        if not is_cacheable:
            # Empty digests make the actions that inherit them miss the cache too.
            empty_digests = dict.fromkeys(result.external_digests, "")
            return replace(result, files=files, external_digests=empty_digests)
        entry = {
            "files": {path: (file.sha256, file.executable) for path, file in files.items()},
            "installed": self._store_listing(result.external_digests),
            "names": self._store_listing(sorted(result.searched_names)),
            "found": dict(result.found_digests),
            "log": result.log,
            "seconds": result.duration_seconds,
        }
        self.store.put_json(f"result {key}", entry)
        return replace(result, files=files)

    def explain_invalid_entry(self, key: str) -> str | None:
        """Return why `lookup_result` rejected the entry for `key`, or None if there is no entry."""
        if entry := self.store.get_json(f"result {key}"):
            return self._get_invalidation_reason(entry["installed"]) or _MISSING_FILES_REASON
        return None

    def save_digests(self) -> None:
        if self.digest_cache.is_modified:
            self.store.put_json(_DIGESTS_RECORD, self.digest_cache.entries.copy())

    def _store_listing(self, listing: Collection[str]) -> str | None:
        """Return the digest of a file that all entries with this `listing` share."""
        if not listing:
            return None
        return self.store.put_file(File.from_content(json.dumps(listing))).sha256

    def _read_names(self, sha256: str | None) -> frozenset[str] | None:
        if sha256 is None:
            return frozenset()
        listing = self.store.get_file(sha256)
        return frozenset(json.loads(listing.read_bytes())) if listing else None

    def _read_digest_listing(self, sha256: str | None) -> dict[str, str] | None:
        if sha256 is None:
            return {}
        listing = self.store.get_file(sha256)
        return json.loads(listing.read_bytes()) if listing else None

    def _find_invalidation_reason(self, listing_sha256: str | None) -> str | None:
        digests = self._get_digest_listing(listing_sha256)
        if digests is None:
            return _MISSING_FILES_REASON
        for path, digest in digests.items():
            if self.get_file_digest(path) != digest:
                return f"{path} is new" if digest == MISSING_FILE_DIGEST else f"{path} changed"
        return None
