"""Selects the target SoCs from the first source that specifies any. There is no default."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.host.target_python import TargetPython
from cann_bench_pkg.soc.names import (
    parse_soc_name,
    parse_socs,
    require_buildable_soc,
    split_soc_names,
)
from cann_bench_pkg.soc.table import Family, Soc
lazy from cann_bench_pkg.soc.detection import detect_soc


def select_socs(
    option_value: str | None, configured_socs: Sequence[str], python: TargetPython
) -> tuple[tuple[Soc, ...], str]:
    """Return the SoCs to build for, and the name of the source that specified them."""
    if option_value is not None:
        with _add_error_context("--soc"):
            return parse_socs(option_value), "--soc"
    if configured_socs:
        with _add_error_context("socs in [tool.cannpkg]"):
            return parse_socs(configured_socs), "socs"
    families, source = identify_machine_socs(python)
    with _add_error_context(source):
        return tuple(map(require_buildable_soc, families)), source


def identify_machine_socs(python: TargetPython) -> tuple[tuple[Family, ...], str]:
    """Return the families from the environment, or else from the device, and the source's name."""
    for variable in ("SOC_VERSION", "NPU_ARCH"):
        if names := split_soc_names(os.environ.get(variable, "")):
            with _add_error_context(variable):
                return tuple(dict.fromkeys(map(parse_soc_name, names))), variable

    family, source = detect_soc(python)
    return (family,), source


@contextmanager
def _add_error_context(source: str) -> Iterator[None]:
    """Prefix the message of a `UsageError` with `source`."""
    try:
        yield
    except UsageError as error:
        options = [*error.options, source] if source == "--soc" else error.options
        raise UsageError(f"{source}: {error}", options=options) from None
