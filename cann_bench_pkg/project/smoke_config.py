"""`[tool.cannpkg.smoke]`: which examples are cases, and how each is built, run and verified."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from cann_bench_pkg.project.settings_table import (
    SettingsTable,
    SingleLineString,
    SocNames,
    create_regex_validator,
)


def _validate_regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return pattern


RegexString = Annotated[SingleLineString, AfterValidator(_validate_regex)]
ArgumentList = tuple[
    Annotated[str, create_regex_validator(r"[^\x00]*", "it contains a NUL character")], ...
]


class CommonCaseSettings(SettingsTable):
    """The settings that apply to every case, including one that sets `command`."""

    success: RegexString | None = Field(
        None, description="A regular expression for the success marker, replacing the default."
    )
    ignore: RegexString | None = Field(
        None, description="A regular expression for lines that must not count as failures."
    )
    skip_socs: SocNames = Field((), description="The SoCs on which to skip the case.")
    timeout: float = Field(
        600,
        gt=0,
        strict=True,
        description="The timeout in seconds for all steps of a case together.",
    )


class CMakeCaseSettings(CommonCaseSettings):
    cmake_args: ArgumentList = Field((), description="Arguments for configuring with CMake.")
    mode: Literal["npu", "cpu", "sim"] | None = Field(
        None, description="Sets `CMAKE_ASC_RUN_MODE`. A `cpu` or `sim` case uses no device."
    )
    generator: SingleLineString = Field(
        "scripts/gen_data.py",
        description="The script that writes the input and the expected output.",
    )
    generator_args: ArgumentList = Field((), description="Arguments for the generator.")
    executable: SingleLineString | None = Field(
        None, description="The program to run. Default: `demo`, or else the only one built."
    )
    args: ArgumentList = Field((), description="Arguments for the program.")
    wrapper: ArgumentList = Field(
        (), description="A command that runs the program, such as `msprof op`."
    )
    verifier: SingleLineString = Field(
        "scripts/verify_result.py", description="The script that verifies the output."
    )
    verifier_args: ArgumentList = Field(
        ("output/output.bin", "output/golden.bin"), description="Arguments for the verifier."
    )


class CaseSettings(CMakeCaseSettings):
    dir: SingleLineString | None = Field(
        None, description="The case's directory. Default: its name."
    )
    command: ArgumentList = Field((), description="A command to run instead of a CMake build.")
    needs_wheel: bool = Field(
        False, strict=True, description="Run only in a release, after the wheel is installed."
    )


class SmokeSettings(CMakeCaseSettings):
    dir: SingleLineString = Field(".", description="The directory that contains the cases.")
    include: ArgumentList = Field(
        (), description="Names or globs of cases to run in addition to `cases`. Default: all."
    )
    exclude: ArgumentList = Field((), description="Names or globs of cases to exclude.")
    cases: dict[str, CaseSettings] = Field({}, description="Settings for one case, by its name.")

    def resolve_case_settings(self, name: str) -> CaseSettings:
        """Return the settings of case `name`, inheriting unset keys from this table.

        A case that sets `command` inherits only the keys of `CommonCaseSettings`.
        """
        case = self.cases.get(name, CaseSettings.model_construct())
        base_model = CommonCaseSettings if case.command else CMakeCaseSettings
        inherited_keys = (
            self.model_fields_set & set(base_model.model_fields)
        ) - case.model_fields_set
        return case.model_copy(update={key: getattr(self, key) for key in inherited_keys})
