"""Records the options of each build, which its artifacts do not contain.

They include paths and flags of this machine, so the record is in `build/` and never in `dist/`.
"""

import json
import os
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from cann_bench_pkg.pipeline import BuildReport, BuildRequest
from cann_bench_pkg.project.config import load_config
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.vendor_tree.layout import MANIFEST
lazy from cann_bench_pkg.toolkit.cann import require_cann_root

_RECORD_PATH = "build/build_options.json"
_BUILD_VARIABLES = (
    *("CXX", "CXXFLAGS", "SOURCE_DATE_EPOCH", "CPATH", "CPLUS_INCLUDE_PATH"),
    *("LIBRARY_PATH", "LD_RUN_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX"),
    *("ACLNN_OPTIONAL_PARAM_CHECK", "ASCENDC_COV", "BISHENG_REAL_PATH", "SKT_ENABLE"),
)


@dataclass(frozen=True)
class BuildOptions:
    socs: str
    toolkit: str
    only: Literal["run", "wheel"] | None
    operators: tuple[str, ...]
    python: str | None
    variables: Mapping[str, str | None]
    """The environment variables that affect the artifacts. None means unset."""

    def create_request(self, project_root: Path, output_directory: Path) -> BuildRequest:
        return BuildRequest(
            project=project_root,
            socs=self.socs,
            toolkit=self.toolkit,
            only=self.only,
            output_directory=output_directory,
            operators=tuple(self.operators),
            python=self.python,
        )


def select_only_option(artifact_names: list[str]) -> Literal["run", "wheel"] | None:
    """Return the value of `--only` that builds the kinds of `artifact_names`."""
    suffixes = {os.path.splitext(name)[1] for name in artifact_names}
    return "run" if suffixes == {".run"} else "wheel" if suffixes == {".whl"} else None


def save_build_options(request: BuildRequest, report: BuildReport) -> None:
    """Do nothing if the build has no vendor tree, or if the project directory is read-only."""
    toolkit = "cpu"
    if report.on_device:
        choice = request.toolkit or load_config(request.project).settings.toolkit
        toolkit = str(require_cann_root("cann" if choice == "auto" else choice))
    options = BuildOptions(
        socs=",".join(report.metadata.socs),
        toolkit=toolkit,
        only=select_only_option([artifact.path.name for artifact in report.artifacts]),
        operators=request.operators,
        python=report.python.executable,
        variables={name: os.environ.get(name) for name in _BUILD_VARIABLES},
    )
    vendor_directory = report.artifacts[0].path.parent / "vendors" / report.metadata.vendor
    record_path = request.project / _RECORD_PATH
    with suppress(OSError):
        old_record = _read_record(record_path)
        record = {path: entry for path, entry in old_record.items() if os.path.isdir(path)}
        record[str(vendor_directory.resolve())] = {
            "manifest": File.from_path(vendor_directory / MANIFEST).sha256,
            "options": asdict(options),
        }
        if json.dumps(record) != json.dumps(old_record):
            record_path.parent.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=record_path.parent) as staging_directory:
                temporary_path = Path(staging_directory, record_path.name)
                temporary_path.write_text(json.dumps(record, indent=2))
                temporary_path.replace(record_path)


def load_build_options(project_root: Path, vendor_directory: Path) -> BuildOptions | None:
    """Return None unless a recorded build wrote the manifest that `vendor_directory` has now."""
    with suppress(OSError, KeyError, TypeError):
        entry = _read_record(project_root / _RECORD_PATH)[str(vendor_directory.resolve())]
        if entry["manifest"] == File.from_path(vendor_directory / MANIFEST).sha256:
            return BuildOptions(**entry["options"])
    return None


def _read_record(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError, RecursionError):
        return dict(json.loads(path.read_bytes()))
    return {}
