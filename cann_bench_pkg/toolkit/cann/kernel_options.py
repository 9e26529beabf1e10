"""Splits a kernel's flags into compiler flags and driver flags."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.toolkit.cann.flag_expansion import expand_device_flags

_DEBUG_CONFIG_BY_FLAG = frozendict({"--oom": "oom", "--save-temp-files": "dump_cce"})
_MAX_KEYS_PER_RANGE = 10_000


@dataclass(frozen=True)
class KernelOptions:
    compiler_flags: tuple[str, ...]
    """Variables are expanded, and paths inside the project are relative to its root."""
    driver_flags: tuple[str, ...]
    relocatable_flags: tuple[str, ...]
    """Additional driver flags for relocatable variants."""

    @property
    def selects_tiling_keys(self) -> bool:
        return any(flag.startswith("--tiling_key=") for flag in self.driver_flags)


def split_kernel_flags(
    flags: Sequence[str], op_type: str, project_root: Path, cann_root: Path
) -> KernelOptions:
    compiler_flags = []
    driver_flags = []
    relocatable_flags = ["--op_relocatable_kernel_binary=true"]
    debug_configs = []
    tiling_keys: set[int] = set()
    for flag in expand_device_flags(flags, project_root, cann_root):
        name, _, value = flag.partition("=")
        if flag in _DEBUG_CONFIG_BY_FLAG:
            debug_configs.append(_DEBUG_CONFIG_BY_FLAG[flag])
        elif name == "--op_debug_config":
            debug_configs += value.split(",")
        elif name == "--tiling_key":
            tiling_keys.update(_parse_tiling_keys(value, op_type))
        elif name == "--kernel-template-input":
            driver_flags.append(flag)
        elif name == "--op_super_kernel_options":
            relocatable_flags.append(flag)
        elif name != "--op_relocatable_kernel_binary":
            _validate_compiler_flag(flag, op_type)
            compiler_flags.append(flag)
    if tiling_keys:
        driver_flags.append(f"--tiling_key={','.join(map(str, sorted(tiling_keys)))}")
    if debug_configs:
        driver_flags.append(f"--op_debug_config={','.join(dict.fromkeys(debug_configs))}")
    return KernelOptions(tuple(compiler_flags), tuple(driver_flags), tuple(relocatable_flags))


def _validate_compiler_flag(flag: str, op_type: str) -> None:
    if flag.partition("=")[0] in ("--input-param-file", "--kernel-json-file"):
        raise UsageError(
            f"the kernel option {flag} of {op_type} is not supported: variants come from the "
            "operator's definition. Remove the option, and list the dtypes and formats there."
        )
    if re.search(r"[,;\n\r]", flag):
        raise UsageError(
            f"the kernel option {flag!r} of {op_type} contains a comma, a semicolon or a line "
            "break, which CANN's adapter generator treats as a separator. Split it into separate "
            "flags, or move the definition into a header."
        )


def _parse_tiling_keys(text: str, op_type: str) -> Iterator[int]:
    for item in re.split("[,;]", text):
        if match := re.fullmatch(r"(\d+)(?:-(\d+))?", item.strip()):
            first_key = int(match[1])
            last_key = int(match[2] or match[1])
            if first_key <= last_key < first_key + _MAX_KEYS_PER_RANGE:
                yield from range(first_key, last_key + 1)
                continue
        raise UsageError(
            f"--tiling_key={text} of {op_type} is not a list of keys and ranges of up to "
            f"{_MAX_KEYS_PER_RANGE:,} keys. Write it as --tiling_key=1,2,5-8."
        )
