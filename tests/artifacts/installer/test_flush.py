"""The installer flushes the data before each switch, and the switch before it removes a version."""

import re
import shutil

import pytest

from tests.artifacts.installer.support import (
    DASH,
    read_vendor_entries,
    write_official_tree,
    write_tool,
)
from tests.support import write_files

EVENT_PATTERNS = {
    "write": r"tar |cp ",
    "flush": r"sync",
    "config": r"mv .* config\.ini",
    "link": r"mv -T \S+/next ",
    "move": r"mv -T demo_ops ",
    "prune": r"rm -rf \.cannpkg-demo_ops/\w{6}$",
}


def trace_installer(package, prefix, *flags):
    """Return the names of the installer's file system events in order, without repetitions."""
    log_path, bin_directory = prefix.with_name("log"), prefix.with_name("bin")
    for tool in ("tar", "cp", "sync", "mv", "rm"):
        script = f'echo "{tool} $*" >>"{log_path}"\nexec {shutil.which(tool)} "$@"'
        write_tool(bin_directory, tool, script)
    DASH.with_path_prefix(bin_directory).install_in_opp(package, prefix, *flags)
    events = []
    for line in log_path.read_text().splitlines():
        for event, pattern in EVENT_PATTERNS.items():
            if re.match(pattern, line) and events[-1:] != [event]:
                events.append(event)
    return " ".join(events)


@pytest.mark.parametrize(
    ("flags", "expected_events"),
    [
        ([], "write flush link config flush prune"),
        (["--rollback"], "write flush link flush prune"),
        (["--uninstall"], "write flush config link flush prune"),
    ],
)
def test_flush_precedes_and_follows_switch(
    package_v1, package_v2, prefix, vendor_directory, flags, expected_events
):
    write_files(prefix, {"vendors/config.ini": "load_priority=other\n"})
    for package in (package_v1, package_v2):
        DASH.install_in_opp(package, prefix)
    write_files(vendor_directory, {"notes.txt": "user data"})
    assert trace_installer(package_v2, prefix, *flags) == expected_events


def test_copy_of_official_tree_is_flushed_before_original_is_moved(package_v1, prefix):
    write_official_tree(prefix)
    assert trace_installer(package_v1, prefix) == "write flush move link config flush"


def test_flush_error_aborts_upgrade(package_v1, package_v2, prefix, vendor_directory, tmp_path):
    DASH.run_installer(package_v1, prefix)
    shell = DASH.with_path_prefix(write_tool(tmp_path / "bin", "sync", '[ "$2" = /dev/null ]'))
    assert "could not flush" in shell.run_installer(package_v2, prefix, status=1).stderr
    assert read_vendor_entries(vendor_directory) == package_v1.entries


def test_sync_without_options_is_the_fallback(package_v1, prefix, tmp_path):
    script = f'[ $# = 0 ] && echo >>"{tmp_path}/calls"'
    shell = DASH.with_path_prefix(write_tool(tmp_path / "bin", "sync", script))
    assert shell.run_installer(package_v1, prefix).stderr == ""
    assert (tmp_path / "calls").read_text() == "\n\n"
