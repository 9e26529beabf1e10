"""Loads the files under templates/."""

import shlex
from functools import cache
from pathlib import Path

lazy import jinja2

TEMPLATE_DIRECTORY = Path(__file__).parents[1] / "templates"


def read_template(name: str) -> str:
    """Return a template that has no variables, without importing jinja2."""
    return (TEMPLATE_DIRECTORY / name).read_text("utf-8")


def render_template(template: str, /, **values: object) -> str:
    """Render a template. The filter `quote` makes a shell argument, and `repr` a Python literal."""
    return _create_environment().get_template(template).render(values)


@cache
def _create_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(read_template),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
        # The shell's ${#name} would open jinja's default comment.
        comment_start_string="{##",
        comment_end_string="##}",
    )
    environment.filters.update(quote=lambda value: shlex.quote(str(value)), repr=repr)
    return environment
