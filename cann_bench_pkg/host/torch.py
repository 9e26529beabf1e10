"""Reads the build properties of an installed torch from its files. An import takes seconds."""

import re
from dataclasses import dataclass
from pathlib import Path

from cann_bench_pkg.errors import CannpkgError

_ABI_SYMBOLS = (b"_ZN3c106DeviceC1ERKSs", b"_ZN3c106DeviceC1ERKNSt7__cxx11")
"""A constructor of `c10::Device` that takes a `std::string`, under C++ ABI 0 and under ABI 1."""
_VERSION_PATTERN = re.compile(r"^__version__\b.*?= *['\"]([^+'\"]+)", re.MULTILINE)
_CXX_STANDARD_PATTERN = re.compile(r"\b(?:CXX_STANDARD +|cxx_std_)(\d+)")
"""Older releases set a CMake property, and newer ones require a compile feature."""


@dataclass(frozen=True)
class TorchBuild:
    version: str
    """Without a local part, such as `+cpu`."""
    abi: int
    """The value of `_GLIBCXX_USE_CXX11_ABI`."""
    cxx_standard: int


def read_torch_build(directory: Path) -> TorchBuild:
    """Describe the torch package in `directory`."""
    return TorchBuild(
        version=_search_file(directory / "version.py", _VERSION_PATTERN, "version")[0],
        abi=read_torch_abi(directory),
        cxx_standard=read_cxx_standard(directory),
    )


def read_cxx_standard(directory: Path) -> int:
    path = directory / "share/cmake/Torch/TorchConfig.cmake"
    return max(map(int, _search_file(path, _CXX_STANDARD_PATTERN, "C++ standard")))


def read_torch_abi(directory: Path) -> int:
    """Only some releases state the ABI in TorchConfig.cmake, so read it from the library."""
    path = directory / "lib/libc10.so"
    library = _read_file(path)
    for abi, symbol in enumerate(_ABI_SYMBOLS):
        if symbol in library:
            return abi
    raise _build_error(path, "does not identify torch's C++ ABI")


def _search_file(path: Path, pattern: re.Pattern[str], subject: str) -> list[str]:
    if matches := pattern.findall(_read_file(path).decode(errors="replace")):
        return matches
    raise _build_error(path, f"does not state torch's {subject}")


def _read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise _build_error(path, f"cannot be read ({error.strerror})") from None


def _build_error(path: Path, problem: str) -> CannpkgError:
    return CannpkgError(f"{path} {problem}. Install a complete torch, version 2.1 or later.")
