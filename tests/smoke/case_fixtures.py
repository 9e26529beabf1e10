"""Minimal smoke cases. Their programs are shell scripts, so that CMake needs no compiler."""

from tests.support import run_cannpkg, write_files

PRINT_SUCCESS = "echo 'test pass!'"


def generate_case(
    name, script=PRINT_SUCCESS, *, program="demo", cmake="", generator=None, verifier=None
):
    """Return the files of a case. `@NAME@` in `script` expands to the CMake variable NAME."""
    files = {
        "CMakeLists.txt": (
            f"cmake_minimum_required(VERSION 3.16)\nproject(example NONE)\n{cmake}\n"
            "configure_file(main.sh generated/main.sh @ONLY)\n"
            f"add_custom_target(program ALL install -D generated/main.sh {program})\n"
        ),
        "main.sh": f"#!/bin/sh\n{script}\n",
        "scripts/gen_data.py": generator,
        "scripts/verify_result.py": verifier,
    }
    return {f"{name}/{path}": text for path, text in files.items() if text is not None}


def run_smoke(directory, files, *args, config=None, **options):
    """Run `cannpkg smoke` on `files`. Return the process, and each case's result by name."""
    examples = write_files(directory / "examples", files)
    if config is not None:
        write_files(examples, {"pyproject.toml": f"[tool.cannpkg.smoke]\n{config}"})
    process = run_cannpkg("smoke", examples, *args, cwd=directory, **options)
    results_path = directory / "result_devkit.txt"
    lines = results_path.read_text().splitlines() if results_path.exists() else []
    return process, dict(line.split(" ", 1) for line in lines)
