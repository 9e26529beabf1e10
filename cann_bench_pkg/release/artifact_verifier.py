"""Installs each artifact as a user would, and runs the smoke cases against the installation."""

import os
import re
import sys
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.host.target_python import TargetPython
from cann_bench_pkg.pipeline import BuildReport
from cann_bench_pkg.release.step_runner import ReleaseStepRunner
from cann_bench_pkg.smoke.environment import CaseEnvironment, load_script_environment
from cann_bench_pkg.smoke.suite import Case, exclude_wheel_cases
from cann_bench_pkg.smoke.suite_runner import CaseResult, run_cases
from cann_bench_pkg.soc.detection import detect_soc
from cann_bench_pkg.vendor_tree.layout import ENV_SCRIPT, MANIFEST

_IMPORT_TIMEOUT_SECONDS = 600
_PIP_INSTALL_ARGUMENTS = ("-m", "pip", "install", "--disable-pip-version-check", "--no-input")
_NATIVE_PACKAGE_PATTERN = re.compile(r"([\w/]+?)/(_cannpkg/|_C\.)")

type _CaseGroup = tuple[Sequence[Case], CaseEnvironment]


@dataclass
class ArtifactVerifier:
    runner: ReleaseStepRunner
    report: BuildReport
    cases: Sequence[Case]
    work_directory: Path
    env: Mapping[str, str]
    jobs: int | None

    @cached_property
    def _skip_reasons(self) -> dict[str, str]:
        """Maps each SoC that cannot run on this machine to the reason.

        SOC_VERSION is ignored, because container images set it even if there is no device.
        """
        if not self.report.on_device:
            return {}
        socs = self.report.metadata.socs
        try:
            detected_soc = detect_soc(self.report.python)[0].name
        except CannpkgError:
            return dict.fromkeys(socs, "no device was identified on this machine")
        reason = f"this machine's device is {detected_soc}"
        return {soc: reason for soc in socs if soc != detected_soc}

    def verify_artifacts(self) -> None:
        for artifact in self.report.artifacts:
            if artifact.kind == "run":
                self._verify_installer(artifact.path)
            else:
                self._verify_wheel(artifact.path)

    def _verify_installer(self, installer: Path) -> None:
        prefix = self.work_directory / "installed"
        with self.runner.run_step("install the .run"):
            self.runner.run_command(["sh", str(installer), "--quiet", f"--install-path={prefix}"])
            env_script = prefix / "vendors" / self.report.metadata.vendor / ENV_SCRIPT
            env = load_script_environment([env_script], self.env)
        for soc in self.report.metadata.socs:
            step_name = f"smoke the .run on {soc}"
            if soc in self._skip_reasons:
                self.runner.skip_step(step_name, self._skip_reasons[soc])
            else:
                environment = CaseEnvironment(env, self.report.python, soc)
                self._run_smoke_step(step_name, [(exclude_wheel_cases(self.cases), environment)])

    def _verify_wheel(self, wheel: Path) -> None:
        with self.runner.run_step("read the wheel back"):
            destination = self.work_directory / "unpacked"
            self.runner.run_command(
                [sys.executable, "-m", "wheel", "unpack", f"-d{destination}", str(wheel)]
            )
        with self.runner.run_step("install the wheel"):
            python, site_packages = self._create_environment(self.work_directory / "environment")
            pip_install = [python.executable, *_PIP_INSTALL_ARGUMENTS]
            self.runner.run_command(
                [*pip_install, "--no-index", "--no-deps", "--ignore-installed", str(wheel)]
            )

        # The wheel and the installer contain the same vendor tree, so one SoC is sufficient.
        runnable_socs = [soc for soc in self.report.metadata.socs if soc not in self._skip_reasons]
        if runnable_socs:
            self._verify_installed_wheel(wheel, python, site_packages, runnable_socs[0])
        else:
            reason = next(iter(self._skip_reasons.values()))
            self.runner.skip_step("import the wheel", reason)
            self.runner.skip_step("smoke the wheel", reason)

    def _create_environment(self, directory: Path) -> tuple[TargetPython, Path]:
        """Create a virtual environment, and return its interpreter and site-packages directory.

        It also imports the target interpreter's packages, because torch must match CANN.
        """
        base_python = self.report.python
        info = base_python.info
        options = ["--without-pip"] if "pip" in info.package_directories else []
        self.runner.run_command(
            [base_python.executable, "-I", "-m", "venv", *options, str(directory)]
        )
        site_packages = next(directory.glob("lib/python*/site-packages"))
        inherited_paths = [
            *info.site_directories,
            *map(os.path.dirname, info.package_directories.values()),
        ]
        (site_packages / "target.pth").write_text("".join(f"{path}\n" for path in inherited_paths))
        return TargetPython(str(directory / "bin/python"), "the release environment"), site_packages

    def _verify_installed_wheel(
        self, wheel: Path, python: TargetPython, site_packages: Path, soc: str
    ) -> None:
        # PYTHONPATH may contain the project's sources, which must not shadow the wheel.
        python_path = filter(None, (str(site_packages), self.env.get("PYTHONPATH")))
        env = {**self.env, "PYTHONPATH": ":".join(python_path)}
        packages = _list_native_packages(wheel)
        with self.runner.run_step("import the wheel"):
            self.runner.run_command([python.executable, *_PIP_INSTALL_ARGUMENTS, str(wheel)])
            for package in packages:
                argv = [python.executable, "-c", f"import {package}"]
                self.runner.run_command(argv, env, site_packages, _IMPORT_TIMEOUT_SECONDS)

        # Python cases must work without set_env.sh. Other cases source the one in the wheel.
        env_scripts = [
            manifest.with_name(ENV_SCRIPT)
            for package in packages
            for manifest in site_packages.joinpath(*package.split(".")).rglob(MANIFEST)
        ]
        sourced_env = load_script_environment(env_scripts, env)
        wheel_cases = [case for case in self.cases if case.settings.needs_wheel]
        groups = [
            (wheel_cases, CaseEnvironment(env, python, soc)),
            (exclude_wheel_cases(self.cases), CaseEnvironment(sourced_env, python, soc)),
        ]
        self._run_smoke_step(f"smoke the wheel on {soc}", groups)

    def _run_smoke_step(self, step_name: str, groups: Sequence[_CaseGroup]) -> None:
        with self.runner.run_step(step_name) as step:
            log_directory = self.runner.log_directory
            results: list[CaseResult] = []
            for cases, environment in groups:
                results += run_cases(
                    cases, environment, log_directory, self.runner.log_message, self.jobs
                )
            if failures := [f"  {r.name}: {r.message}" for r in results if r.status == "fail"]:
                summary = f"{len(failures)} of {len(results)} cases failed."
                raise CannpkgError("\n".join([summary, *failures, f"Logs: {log_directory}"]))
            if any(result.status == "pass" for result in results):
                step.detail = ", ".join(map(_format_case_name, results))
            else:
                step.result = "not run"
                step.detail = "no case applies"


def _format_case_name(result: CaseResult) -> str:
    return f"{result.name} (skipped)" if result.status == "skip" else result.name


def _list_native_packages(wheel: Path) -> list[str]:
    """Return the packages of `wheel` that contain the vendor tree or the torch extension."""
    with zipfile.ZipFile(wheel) as archive:
        matches = map(_NATIVE_PACKAGE_PATTERN.match, archive.namelist())
        return sorted({match[1].replace("/", ".") for match in matches if match})
