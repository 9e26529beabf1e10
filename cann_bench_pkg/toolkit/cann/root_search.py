"""Finds the root directory of an installed CANN."""

import os
from pathlib import Path

from cann_bench_pkg.errors import CannpkgError, UsageError

VERSION_FILE = "compiler/version.info"
CPU_TOOLKIT_HINT = "To build and run without an NPU, pass --toolkit=cpu."

_ROOT_VARIABLES = ("ASCEND_CANN_PACKAGE_PATH", "ASCEND_HOME_PATH")
_DEFAULT_ROOTS = ("Ascend/cann", "Ascend/ascend-toolkit/latest", "Ascend/latest")


def find_cann_root() -> Path | None:
    """Return the root that `_ROOT_VARIABLES` select or, if none is set, a default root."""
    return next(filter(_is_cann_root, _list_candidate_roots()), None)


def require_cann_root(choice: str) -> Path:
    """Return the root for `--toolkit=<choice>`, where `choice` is `cann` or a path."""
    if choice != "cann":
        path = Path(os.path.abspath(os.path.expanduser(choice)))
        for candidate in (path, path / "latest"):
            if _is_cann_root(candidate):
                return candidate
        raise UsageError(
            f"{path} is not a CANN toolkit: it has no {VERSION_FILE}. The toolkit must be cann, "
            "cpu, auto, or a directory such as /usr/local/Ascend/ascend-toolkit/latest.",
            options=["--toolkit"],
        )
    if root := find_cann_root():
        return root
    raise CannpkgError(
        f"no CANN toolkit was found: there is no {VERSION_FILE} in "
        f"{', '.join(map(str, _list_candidate_roots()))}. Source the toolkit's set_env.sh, which "
        f"sets ASCEND_HOME_PATH, or pass --toolkit=PATH. {CPU_TOOLKIT_HINT}",
        options=["--toolkit"],
    )


def _is_cann_root(directory: Path) -> bool:
    # Unlike Path.is_file, this does not raise PermissionError for another user's installation.
    return os.path.isfile(directory / VERSION_FILE)


def _list_candidate_roots() -> list[Path]:
    for variable in _ROOT_VARIABLES:
        if value := os.environ.get(variable):
            return [Path(os.path.abspath(value))]
    return [
        Path(prefix, root)
        for prefix in ("/usr/local", os.path.expanduser("~"))
        for root in _DEFAULT_ROOTS
    ]
