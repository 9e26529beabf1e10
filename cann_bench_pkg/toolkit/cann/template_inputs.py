"""The files of templates/cann, as inputs of actions."""

from collections.abc import Mapping
from functools import cache

from cann_bench_pkg.engine.action import GENERATED_DIRECTORY
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.util.templates import read_template


@cache
def load_template_file(name: str) -> File:
    return File.from_content(read_template(f"cann/{name}"))


def get_template_input(name: str) -> Mapping[str, File]:
    """Return the entry of `Action.inputs` that stages `name` in `GENERATED_DIRECTORY`."""
    return {f"{GENERATED_DIRECTORY}/{name}": load_template_file(name)}
