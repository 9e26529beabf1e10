"""The last step of a build. When run as a script, it kills itself at the Nth rename or removal."""

import itertools
import os
import signal
import sys
from pathlib import Path

from cann_bench_pkg.artifacts.dist_directory.publish import publish_artifacts
from cann_bench_pkg.artifacts.finalize import finalize_vendor_tree
from cann_bench_pkg.artifacts.installer import format_file_stem, format_installer_name
from cann_bench_pkg.util.file_tree import File, Symlink
from cann_bench_pkg.vendor_tree.manifest import PackageMetadata
from tests.artifacts.installer.support import VENDOR, build_vendor_files


def publish_build(
    directory, version, kinds=("run", "whl"), vendor=VENDOR, name="demo", **extra_entries
):
    metadata = PackageMetadata(
        name, version, "", vendor, ("ascend910b",), "x86_64", "cann", "9", {}
    )
    tree = {path: File.from_content(data) for path, data in build_vendor_files(version).items()}
    tree |= {"link": Symlink("op_api"), **extra_entries}
    file_names = {
        "run": format_installer_name(metadata),
        "whl": f"{format_file_stem(metadata)}-{version}+ascend910b-py3-none-any.whl",
    }
    artifacts = {file_names[kind]: File.from_content(version + kind) for kind in kinds}
    return publish_artifacts(
        directory,
        tree | finalize_vendor_tree(tree, metadata),
        metadata,
        artifacts,
        inputs_digest=version,
    )


def publish_until_killed(directory, step_index):
    step_counter = itertools.count()

    def kill_at_step(event, arguments):
        is_removal = event == "os.remove" and "/" in str(arguments[0])
        if (event == "os.rename" or is_removal) and next(step_counter) == step_index:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(kill_at_step)
    publish_build(directory, "2")


if __name__ == "__main__":
    publish_until_killed(Path(sys.argv[1]), int(sys.argv[2]))
