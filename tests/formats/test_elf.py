import io
from contextlib import suppress

import pytest
from elftools.elf.elffile import ELFFile
from hypothesis import given, settings
from hypothesis import strategies as st

from cann_bench_pkg.formats.elf import (
    DEVICE_ARCHITECTURE,
    InvalidElfError,
    detect_architecture,
    read_elf,
)
from cann_bench_pkg.util.file_tree import File
from tests.audit.packages import API_LIBRARY, ARCH, compile_library
from tests.support import VLLM_ASCEND

SOURCE = """
#include <stdio.h>
__attribute__((weak)) void optional(void);
__attribute__((visibility("hidden"))) void hidden(void) {}
void exported(void) { puts("a literal"); optional(); }
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("elf") / "lib.so"
    flags = ("-g", "-Wl,-soname,libtiny.so.1", "-Wl,-rpath,$ORIGIN/lib:/opt/x")
    return compile_library(path, SOURCE, *flags).read_bytes()


def test_reads_dynamic_linking_information(library):
    elf = read_elf(File.from_content(library))
    assert (elf.arch, elf.soname) == (ARCH, "libtiny.so.1")
    assert elf.runpaths == ("$ORIGIN/lib", "/opt/x")
    assert "exported" in elf.exports and "hidden" not in elf.exports
    assert elf.imports == {"puts"}
    assert b"a literal\0" in library[elf.rodata_range.start : elf.rodata_range.stop]
    sections = ELFFile(io.BytesIO(library)).iter_sections()
    assert elf.debug_size == sum(s["sh_size"] for s in sections if s.name.startswith(".debug_")) > 0


@pytest.mark.parametrize(
    ("path", "arch"),
    [
        (API_LIBRARY, "x86_64"),
        ("op_impl/cpu/aicpu_kernel/impl/libtransformer_aicpu_kernels.so", "aarch64"),
    ],
)
def test_result_matches_pyelftools(path, arch):
    file = File.from_path(VLLM_ASCEND.vendor / path)
    elf = read_elf(file)
    get_section = ELFFile(io.BytesIO(file.read_bytes())).get_section_by_name
    symbols = [s for s in get_section(".dynsym").iter_symbols() if s["st_info"].bind != "STB_LOCAL"]
    assert elf.arch == arch
    assert elf.needed == tuple(tag.needed for tag in get_section(".dynamic").iter_tags("DT_NEEDED"))
    assert elf.exports == {s.name for s in symbols if s["st_shndx"] != "SHN_UNDEF"}
    assert elf.versions == {
        library.name: {version.name for version in versions}
        for library, versions in get_section(".gnu.version_r").iter_versions()
    }


def test_identifies_device_kernels_and_non_elf_files():
    kernel = File.from_path(next(VLLM_ASCEND.vendor.rglob("*.o")))
    assert read_elf(kernel).arch == DEVICE_ARCHITECTURE
    assert read_elf(File.from_content("INPUT(libother.so)")) is None
    assert read_elf(File.from_content("")) is None
    assert detect_architecture(b"\x7fELF") is None


@given(data=st.data())
def test_truncated_file_is_invalid(library, data):
    with pytest.raises(InvalidElfError):
        read_elf(File.from_content(library[: data.draw(st.integers(4, len(library) - 1))]))


@settings(max_examples=300)
@given(data=st.data())
def test_mutated_tables_raise_only_invalid_elf_error(library, data):
    mutated = bytearray(library)
    # The headers and dynamic tables are at the start, and the section headers at the end.
    offsets = st.integers(4, 63) | st.integers(64, 1500) | st.integers(-2400, -1)
    for offset, byte in data.draw(st.lists(st.tuples(offsets, st.integers(0, 255)), max_size=12)):
        mutated[offset] = byte
    with suppress(InvalidElfError):
        assert read_elf(File.from_content(bytes(mutated))).debug_size < 100 * len(library)
