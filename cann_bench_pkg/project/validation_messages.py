"""Converts pydantic's validation errors to messages that name the key in `[tool.cannpkg]`."""

lazy from pydantic_core import ErrorDetails

from cann_bench_pkg.project.settings import Settings
from cann_bench_pkg.project.settings_table import NAME_PLACEHOLDER, iter_setting_keys
from cann_bench_pkg.util.text import suggest_closest_match

_EXPECTED_VALUE_BY_ERROR_TYPE = frozendict(
    tuple_type="a list",
    model_type="a table",
    dict_type="a table",
    string_type="a string",
    bool_type="true or false",
    too_short="a list with at least one entry",
)


def format_validation_error(error: ErrorDetails) -> str:
    key_parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    key = "".join(key_parts).removeprefix(".")
    if error["type"] == "extra_forbidden":
        suggestion = _suggest_key([str(part) for part in error["loc"]])
        return f"`{key}` is not a known key.{suggestion}"
    if error["type"] == "missing":
        return f"`{key}` is missing. Add it."
    if expected := _EXPECTED_VALUE_BY_ERROR_TYPE.get(error["type"]):
        return f"`{key}` must be {expected}, not {error['input']!r}."
    return f"`{key}`: {error['msg'].removeprefix('Value error, ')}"


def _suggest_key(location: list[str]) -> str:
    """Suggest the nested table that has the unknown key, or else a key of the same table."""
    *table_path, unknown_key = location
    relative_paths = [
        key_path[len(table_path) :]
        for key_path, _ in iter_setting_keys(Settings)
        if _is_in_table(key_path, table_path)
    ]
    if nested_paths := [path for path in relative_paths if path[-1] == unknown_key]:
        shortest_path = min(nested_paths, key=len)
        return f" Did you mean `{'.'.join(shortest_path)}`?"
    sibling_keys = [path[0] for path in relative_paths if len(path) == 1]
    suggestion = suggest_closest_match(unknown_key, sibling_keys)
    return suggestion or f" The valid keys are {', '.join(sibling_keys)}."


def _is_in_table(key_path: tuple[str, ...], table_path: list[str]) -> bool:
    return len(key_path) > len(table_path) and all(
        key_part in (table_part, NAME_PLACEHOLDER)
        for key_part, table_part in zip(key_path, table_path, strict=False)
    )
