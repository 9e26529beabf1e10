"""Verifies a compiled kernel, because `opc` can fail and still exit with status 0."""

import json
from pathlib import Path

from cann_bench_pkg.engine.action import OUTPUT_DIRECTORY
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.file_tree import File


def verify_kernel(working_directory: Path, name: str) -> None:
    """Raise `CannpkgError` unless `<name>.o` and `<name>.json` are complete and consistent."""
    output_directory = working_directory / OUTPUT_DIRECTORY
    error = _find_output_error(output_directory / f"{name}.o", output_directory / f"{name}.json")
    if error:
        raise CannpkgError(
            f"The compiler exited with status 0, but {error}. Fix any error in its output. "
            "If there is none, check the free disk space and the toolkit's installation."
        )


def _find_output_error(binary_path: Path, metadata_path: Path) -> str | None:
    missing_names = [
        path.name
        for path in (binary_path, metadata_path)
        if not path.is_file() or path.stat().st_size == 0
    ]
    if missing_names:
        return f"did not write {' or '.join(missing_names)}"
    try:
        metadata = json.loads(metadata_path.read_bytes())
        kernel_name = metadata["binFileName"]
        expected_sha256 = metadata["sha256"]
        lookup_keys = metadata["supportInfo"]["simplifiedKey"]
    except KeyError as missing_field:
        return f"{metadata_path.name} has no field {missing_field}"
    except ValueError, TypeError:
        return f"{metadata_path.name} is truncated or is not kernel metadata"
    if kernel_name != binary_path.stem:
        return f"{metadata_path.name} describes another kernel, {kernel_name}"
    if expected_sha256 != File.from_path(binary_path).sha256:
        return (
            f"{binary_path.name} is truncated or corrupt: it does not match the sha256 in "
            f"{metadata_path.name}"
        )
    if not lookup_keys:
        return f"{metadata_path.name} has an empty simplifiedKey, so CANN cannot find the kernel"
    return None
