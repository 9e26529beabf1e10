"""Generates the key table in docs/configuration.md. Run: python -m tests.project.reference"""

import json
import re
from types import UnionType
from typing import Annotated, Literal, TypeAliasType, Union, get_args, get_origin

from pydantic import BaseModel

from cann_bench_pkg.project.settings import Settings
from cann_bench_pkg.project.settings_table import NAME_PLACEHOLDER, iter_setting_keys
from tests.support import CHECKOUT

PAGE_PATH = CHECKOUT / "docs/configuration.md"
KEY_TABLE_PATTERN = re.compile(r"(?<=<!-- keys -->\n).*(?=<!-- end of keys -->)", re.DOTALL)
CONTAINER_TYPE_NAMES = frozendict({tuple: "list", dict: "tables"})
SCALAR_TYPE_NAMES = frozendict({str: "string", bool: "boolean", float: "number", int: "number"})


def format_type(annotation):
    if isinstance(annotation, TypeAliasType):
        return format_type(annotation.__value__)
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin in (Annotated, Union, UnionType):
        return format_type(arguments[0])
    if origin is Literal:
        return ", ".join(f'`"{choice}"`' for choice in arguments)
    return CONTAINER_TYPE_NAMES.get(origin) or SCALAR_TYPE_NAMES.get(annotation, "table")


def format_default(field):
    if field.is_required():
        return "required"
    if field.default in (None, (), {}) or isinstance(field.default, BaseModel):
        return ""
    return f"`{json.dumps(field.default)}`"


def iter_key_rows():
    """A key that a nested table repeats with the same description is listed only once."""
    keys = list(iter_setting_keys(Settings))
    table_names = {path[0] for path, _ in keys if len(path) > 1}
    top_level_keys = [(path, field) for path, field in keys if path[0] not in table_names]
    table_keys = [(path, field) for path, field in keys if path[0] in table_names]
    listed_keys = set()
    for path, field in top_level_keys + table_keys:
        path_suffix = tuple(part for part in path if part not in (NAME_PLACEHOLDER, "cases"))[-2:]
        if (path_suffix, field.description) not in listed_keys:
            listed_keys.add((path_suffix, field.description))
            key = f"`{'.'.join(path)}`"
            yield key, format_type(field.annotation), format_default(field), field.description


def render_page():
    rows = [("Key", "Type", "Default", "Meaning"), ("---",) * 4, *iter_key_rows()]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return KEY_TABLE_PATTERN.sub(lambda _: table, PAGE_PATH.read_text())


if __name__ == "__main__":
    PAGE_PATH.write_text(render_page())
