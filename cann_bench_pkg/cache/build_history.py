"""The last key and duration of each action of one project, for scheduling and `--explain`."""

from collections.abc import Mapping

from cann_bench_pkg.cache.content_store import ContentStore

_MAX_LISTED_CHANGES = 3


class BuildHistory:
    def __init__(self, store: ContentStore, project_name: str) -> None:
        self._store = store
        self._record_name = f"history {project_name!a}"
        self._entries: dict[str, tuple[str, float]] = store.get_json(self._record_name) or {}
        self._updates: dict[str, tuple[str, float]] = {}

    def get_duration(self, label: str) -> float | None:
        return self._entries[label][1] if label in self._entries else None

    def record_hit(self, label: str, key: str, duration_seconds: float) -> None:
        if label not in self._entries or self._entries[label][0] != key:
            self._updates[label] = (key, duration_seconds)

    def record_run(
        self, label: str, key: str, key_inputs: Mapping[str, str], duration_seconds: float
    ) -> None:
        self._store.put_json(f"key inputs {key}", key_inputs)
        self._updates[label] = (key, duration_seconds)

    def explain_new_key(self, label: str, key_inputs: Mapping[str, str]) -> str:
        """Describe how `key_inputs` differ from those of the previous action named `label`."""
        if label not in self._entries:
            return "it has not been built before"
        previous = self._store.get_json(f"key inputs {self._entries[label][0]}")
        if not previous or previous == key_inputs:
            return "it is no longer in the cache"
        return _describe_changes(previous, key_inputs)

    def save_updates(self) -> None:
        if self._updates:
            self._store.put_json(self._record_name, self._entries | self._updates)


def _describe_changes(previous: Mapping[str, str], current: Mapping[str, str]) -> str:
    common_names = [name for name in current if name in previous]
    changes = [
        *(f"{name} changed" for name in common_names if previous[name] != current[name]),
        *(f"{name} is new" for name in current if name not in previous),
        *(f"{name} was removed" for name in previous if name not in current),
    ]
    if len(changes) > _MAX_LISTED_CHANGES:
        changes[_MAX_LISTED_CHANGES:] = [f"and {len(changes) - _MAX_LISTED_CHANGES} more"]
    return ", ".join(changes)
