import io
import zipfile

from hypothesis import given
from hypothesis import strategies as st

from cann_bench_pkg.formats.zip_writer import write_zip
from cann_bench_pkg.util.file_tree import File
from tests.support import run_program

NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\0/\\"), min_size=1)
CONTENTS = st.binary() | st.sampled_from([b"", b"again" * 1000, bytes(range(256))])


@given(st.dictionaries(NAMES, st.tuples(CONTENTS, st.booleans())))
def test_zipfile_reads_back_names_content_and_modes(members):
    files = {}
    expected = []
    for name, (content, executable) in members.items():
        files[name] = File.from_content(content, executable=executable)
        expected.append((name, content, 0o100755 if executable else 0o100644))
    stream = io.BytesIO()
    write_zip(stream, files, 0)
    with zipfile.ZipFile(stream) as archive:
        actual = [(m.filename, archive.read(m), m.external_attr >> 16) for m in archive.infolist()]
    assert actual == expected


def test_timestamps_are_utc_and_clamped_to_dos_range():
    def round_trip_timestamp(timestamp):
        stream = io.BytesIO()
        write_zip(stream, {"a": File.from_content("a")}, timestamp)
        return zipfile.ZipFile(stream).getinfo("a").date_time

    assert round_trip_timestamp(1700000000) == (2023, 11, 14, 22, 13, 20)
    assert round_trip_timestamp(0) == (1980, 1, 1, 0, 0, 0)
    assert round_trip_timestamp(9999999999) == (2107, 12, 31, 23, 59, 58)


def test_zip64_supports_more_than_65535_members(tmp_path):
    path = tmp_path / "many.zip"
    file = File.from_content("same")
    with path.open("wb") as stream:
        write_zip(stream, dict.fromkeys(map(str, range(66000)), file), 0)
    assert run_program("unzip", "-Zt", path).stdout.startswith("66000 files")
    run_program("unzip", "-tq", path)


def test_zip64_supports_offsets_above_4_gib(tmp_path):
    path = tmp_path / "large.zip"
    with path.open("wb") as stream:
        stream.seek((1 << 32) - 20)  # A sparse region simulates 4 GiB of earlier members.
        write_zip(
            stream, {"before": File.from_content("one" * 100), "after": File.from_content("two")}, 0
        )
    with zipfile.ZipFile(path) as archive:
        assert archive.getinfo("after").header_offset > 1 << 32
        assert [archive.read("before"), archive.read("after")] == [b"one" * 100, b"two"]
    run_program("unzip", "-tq", path)
