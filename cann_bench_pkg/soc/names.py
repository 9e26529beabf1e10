"""Resolves SoC names. `910B` is A2 in user input, but the first generation in a device's name."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
lazy from difflib import get_close_matches

from cann_bench_pkg.errors import CannpkgError, UsageError
from cann_bench_pkg.soc.table import FAMILIES, SOCS, Family, Soc

_SUPPORTED_NAMES = ", ".join(soc.name for soc in SOCS)


def parse_socs(names: str | Sequence[str]) -> tuple[Soc, ...]:
    """Return the buildable SoCs in `names`, in order and without duplicates."""
    tokens = split_soc_names(names)
    if not tokens:
        raise UsageError(f"the list of SoCs is empty. Choose from: {_SUPPORTED_NAMES}")
    return tuple(dict.fromkeys(require_buildable_soc(parse_soc_name(token)) for token in tokens))


def split_soc_names(names: str | Sequence[str]) -> list[str]:
    text = names if isinstance(names, str) else ",".join(names)
    return re.findall(r"(?i)(?:ascend |kirin )?[^,;\s]+", text)


def parse_soc_name(name: str) -> Family:
    """Resolve user input: a short name, a full name, an alias or an NpuArch."""
    key = _normalize_name(name)
    if family := _find_by_short_name(key) or _find_by_chip_name(key):
        return family
    npu_arch = key.removeprefix("dav")
    matches = [
        family for family in FAMILIES if family.npu_arch and str(family.npu_arch) == npu_arch
    ]
    if len(matches) == 1:
        return matches[0]
    if matches:
        candidates = " or ".join(family.name for family in matches)
        raise UsageError(f"the SoC {name!r} is ambiguous. Specify {candidates}")
    raise UsageError(
        f"unknown SoC {name!r}.{_suggest_soc_name(key)} Choose from: {_SUPPORTED_NAMES}"
    )


def parse_device_name(name: str) -> Family:
    """Resolve the name that a device reports."""
    key, _, virtual_template = _normalize_name(name).partition("vir")
    # A virtual device may omit the model digit. Only A2's templates end in a memory size.
    if key == "910b" and virtual_template.endswith("g"):
        return parse_soc_name(key)
    family = _find_by_chip_name(key) or _find_by_short_name(key)
    if family is None or is_incomplete_device_name(name):
        raise CannpkgError(
            f"the device reports {name!r}, which is not a known SoC. "
            f"Pass --soc or set SOC_VERSION, to one of: {_SUPPORTED_NAMES}",
            options=["--soc"],
        )
    return family


def is_incomplete_device_name(name: str) -> bool:
    """Whether `name` is only the `Ascend910` prefix that several families share."""
    return _normalize_name(name).partition("vir")[0] == "910"


def require_buildable_soc(family: Family) -> Soc:
    if isinstance(family, Soc):
        return family
    hint = " It is a former name of ascend950." if family.name == "ascend910_95" else ""
    raise UsageError(
        f"CANN compiles no Ascend C kernels for {family.name}.{hint} "
        f"Choose from: {_SUPPORTED_NAMES}"
    )


def _normalize_name(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower().removeprefix("ascend")


def _find_by_short_name(key: str) -> Family | None:
    """Search the short names, and then the aliases."""
    for family in FAMILIES:
        if key == _normalize_name(family.name):
            return family
    for soc in SOCS:
        if key in map(_normalize_name, soc.aliases):
            return soc
    return None


def _find_by_chip_name(key: str) -> Family | None:
    for family in FAMILIES:
        for chip_glob in family.chips:
            if fnmatchcase(key, chip_glob.lower().replace("_", "").removeprefix("ascend")):
                return family
    return None


def _suggest_soc_name(key: str) -> str:
    names_by_key = {_normalize_name(soc.name): soc.name for soc in SOCS}
    matches = get_close_matches(key, names_by_key, n=1)
    return f" Did you mean {names_by_key[matches[0]]}?" if matches else ""
