"""The README's commands work as written, and the manual and the help keep in step with the code."""

import re
import sys
from pathlib import Path

import pytest

from cann_bench_pkg.cli.app import COMMANDS
from tests.support import CHECKOUT, SAMPLE, copy_checkout, run_cannpkg, run_program

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]


def test_readme_commands_run_as_written(tmp_path, sample_dist):
    sample_section = PAGES[0].read_text().partition("## Run the sample")[2]
    blocks = re.findall(r"```(sh|text)\n(.*?)```", sample_section, re.DOTALL)
    script = "".join(text for kind, text in blocks if kind == "sh")
    summary, results = (text for kind, text in blocks if kind == "text")
    checkout = copy_checkout(tmp_path / "checkout")
    env = {"PYTHON": sys.executable, "PIP_NO_INDEX": 1}
    printed = run_program("bash", "-ec", script, cwd=checkout, env=env).stdout

    assert printed.endswith(results)
    assert not (checkout / ".venv").exists()
    # The figures and their units, the CPU and the C library are the machine's.
    shape = re.sub(r"\d+(\\\.\d+)?|x86_64|[kM]B", r"[\\w.]+", re.escape(summary))
    shape = re.sub(r"(?<=Python).*", lambda _: r" +/.+ \(from \w+\)", shape)
    assert re.match(shape, printed)

    for kind, suffix in (("run", ".run"), ("wheel", ".whl")):
        out = tmp_path / kind
        run_program(
            checkout / f"scripts/build_{kind}.sh", "--soc=ascend910_93", "--out", out, env=env
        )
        (artifact,) = (path for path in out.iterdir() if path.suffix in (".run", ".whl"))
        assert artifact.suffix == suffix
        assert artifact.read_bytes() == (sample_dist / artifact.name).read_bytes()


def test_sample_has_the_backend_that_init_writes(tmp_path):
    run_cannpkg("init", tmp_path)
    name = "cannpkg_backend.py"
    assert (SAMPLE / name).read_text() == (tmp_path / name).read_text()


@pytest.mark.parametrize("command", [*COMMANDS, "cache info", "cache prune", "cache clear"])
def test_command_has_example_and_documented_flags(command):
    text = run_cannpkg(*command.split(), "--help").stdout
    assert re.search(rf"Example: cannpkg {command}\b", text)
    manual = (CHECKOUT / "docs/commands.md").read_text()
    rows = [line for line in manual.splitlines() if line.startswith(f"| `{command.split()[0]} ")]
    documentation = manual if command == "build" else "".join(rows)
    flags = set(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", text.partition("Options:")[2]))
    assert not [flag for flag in flags - {"--help"} if flag not in documentation]


@pytest.mark.parametrize(("typed", "offered"), [("bu", "build"), ("build --kee", "--keep-going")])
def test_shell_completion(typed, offered):
    command_line = f"cannpkg {typed}"
    env = {
        "_CANNPKG_COMPLETE": "complete_bash",
        "COMP_WORDS": command_line,
        "COMP_CWORD": command_line.count(" "),
    }
    assert run_cannpkg(env=env).stdout.split() == [offered]


def test_links_resolve_and_readme_lists_every_page():
    def list_link_targets(page):
        links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
        return {Path(page.parent, link).resolve() for link in links}

    assert not [
        (page, link) for page in PAGES for link in list_link_targets(page) if not link.exists()
    ]
    assert set(PAGES[1:]) <= list_link_targets(PAGES[0])
