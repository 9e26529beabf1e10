"""The base class and field types that all configuration tables share."""

import re
from collections.abc import Iterator
from typing import Annotated, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict
from pydantic.fields import FieldInfo

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.soc import parse_socs

NAME_PLACEHOLDER = "<name>"
"""In a key path, represents a user-defined name, such as an operator type."""
SINGLE_LINE_PATTERN = re.compile(r"[^\x00\r\n]+")


class SettingsTable(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        alias_generator=lambda name: name.replace("_", "-"),
        defer_build=True,
    )


def create_regex_validator(pattern: str, hint: str) -> AfterValidator:
    def validate_value(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(f"{value!r} is not allowed: {hint}")
        return value

    return AfterValidator(validate_value)


def normalize_soc_names(*names: str) -> tuple[str, ...]:
    """Return the short names. Raise `ValueError` for an invalid name, as pydantic requires."""
    if not names:
        return ()
    try:
        return tuple(soc.name for soc in parse_socs(names))
    except CannpkgError as error:
        raise ValueError(str(error)) from None


SingleLineString = Annotated[
    str, create_regex_validator(SINGLE_LINE_PATTERN.pattern, "use one line of text")
]
SocNames = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda names: [names] if isinstance(names, str) else names),
    AfterValidator(lambda names: normalize_soc_names(*names)),
]


def iter_setting_keys(model: type[BaseModel]) -> Iterator[tuple[tuple[str, ...], FieldInfo]]:
    """Yield the path and field of every key in `model` and in its nested tables."""
    for name, field in model.model_fields.items():
        path: tuple[str, ...] = (field.alias or name,)
        yield path, field
        if get_origin(field.annotation) is dict:
            path += (NAME_PLACEHOLDER,)
        for annotation in (field.annotation, *get_args(field.annotation)):
            if (
                get_origin(annotation) is None
                and isinstance(annotation, type)
                and issubclass(annotation, BaseModel)
            ):
                for nested_path, nested_field in iter_setting_keys(annotation):
                    yield (*path, *nested_path), nested_field
