"""The same compiler commands as a build.ninja over ccache: the best that can be set up by hand.

It is given every advantage. What cannpkg generates in Python is ready-made, no kernel waits for
host code, and compiles are split from links so that ccache can hold them. It packs with makeself
and `wheel pack`.
"""

import os
import shlex
import shutil
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

from cann_bench_pkg import pipeline
from cann_bench_pkg.engine import (
    GENERATED_DIRECTORY,
    OUTPUT_DIRECTORY,
    WORK_PLACEHOLDER,
    Action,
    BuildListener,
    Command,
    Output,
    PythonStep,
)
from cann_bench_pkg.engine.factory import open_engine
from cann_bench_pkg.util.file_tree import File, read_tree

CCACHE = {"CCACHE_SLOPPINESS": "pch_defines,time_macros,include_file_mtime,include_file_ctime"}


class _Recorder(BuildListener):
    def __init__(self) -> None:
        self.actions: list[Action] = []

    def on_action_started(self, action: Action, reason: str, progress: object) -> None:
        self.actions.append(action)


def write_ninja_project(project: Path, cache: Path, soc: str) -> None:
    """Add a build.ninja to `project`. Each edge runs in a copy of its action's sandbox."""
    request = pipeline.BuildRequest(
        project, soc, "cpu", output_directory=project / "stage", cache_directory=cache
    )
    recorder = _Recorder()
    report = pipeline.build_project(request, recorder)
    directories = {
        a: f"edges/{n}" for n, a in enumerate(recorder.actions) if _list_shell_commands(a)
    }
    with open_engine(cache_dir=cache) as engine:
        engine.wait_for_results(
            [_with_saved_directory(a, project / to) for a, to in directories.items()]
        )

    lines = ["rule run", "  command = ($script) && touch $out"]
    for action, directory in directories.items():
        script = " && ".join([f"cd {directory}", *_list_shell_commands(action)])
        inputs = " ".join(_link_inputs(project, action, directories))
        lines += [
            f"build {directory}/done: run {inputs}",
            f"  script = {script.replace('$', '$$')}",
        ]

    with zipfile.ZipFile(report.artifacts[-1].path) as wheel:
        wheel.extractall(project / "wheel")
    built = {
        file.sha256: f"{directory}/{OUTPUT_DIRECTORY}/{name}"
        for directory in directories.values()
        for name, file in read_tree(project / directory / OUTPUT_DIRECTORY).items()
        if isinstance(file, File) and name.endswith((".o", ".so"))
    }
    packers = {
        "stage/vendors": "makeself --quiet --gzip --complevel 4 stage/vendors out.run ops true",
        "wheel": f"{sys.executable} -m wheel pack wheel",
    }
    for tree, packer in packers.items():
        files = read_tree(project / tree).items()
        source_by_path = {
            p: built[f.sha256] for p, f in files if isinstance(f, File) and f.sha256 in built
        }
        stamps = " ".join(
            {f"{source.partition(OUTPUT_DIRECTORY)[0]}done" for source in source_by_path.values()}
        )
        script = " && ".join([*(f"cp {s} {tree}/{p}" for p, s in source_by_path.items()), packer])
        lines += [f"build {tree}.done: run {stamps}", f"  script = {script}"]
    (project / "build.ninja").write_text("\n".join(lines) + "\n")


def _with_saved_directory(action: Action, directory: Path) -> Action:
    return replace(action, steps=(*action.steps, PythonStep(_copy_directory, (directory,))))


def _copy_directory(work: Path, directory: Path) -> None:
    shutil.copytree(work, directory, ignore=shutil.ignore_patterns("*.gch"))


def _link_inputs(project: Path, action: Action, directories: dict[Action, str]) -> list[str]:
    """Point the edge's directory at the project's files and at other edges' outputs."""
    dependencies = []
    for path, source in {**action.order_only_inputs, **action.inputs}.items():
        if isinstance(source, Output) and source.action in directories:
            target = f"{directories[source.action]}/{OUTPUT_DIRECTORY}/{source.path}"
            if not path.endswith(".h"):
                dependencies.append(f"{directories[source.action]}/done")
        elif not path.startswith((GENERATED_DIRECTORY, "/")) and (project / path).is_file():
            target = path
            dependencies.append(target)
        else:
            continue
        link = project / directories[action] / path
        link.unlink(missing_ok=True)
        link.symlink_to(os.path.relpath(project / target, link.parent))
    return dependencies


def _list_shell_commands(action: Action) -> list[str]:
    lines = []
    for step in action.steps:
        if not isinstance(step, Command) or "-E" in step.argv:
            continue
        argv = [
            w.replace(f"{WORK_PLACEHOLDER}/", "") for w in step.argv if "-ffile-prefix-map" not in w
        ]
        if not step.depfile:
            # A program that is reached by a link does not find the libraries beside that link.
            lines.append(f"LD_LIBRARY_PATH={GENERATED_DIRECTORY} {shlex.join(argv)}")
        elif "-shared" in argv:
            after_source = argv.index(step.depfile) + 2
            lines.append(shlex.join(["ccache", *argv[:after_source], "-c", "-o", "kernel.o"]))
            lines.append(shlex.join([argv[0], "kernel.o", *argv[after_source:]]))
        else:
            lines.append(shlex.join(["ccache", *argv, "-fpch-preprocess"]))
    return lines
