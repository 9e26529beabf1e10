"""A wheel's names and version, and the files of its .dist-info directory."""

import base64
import csv
import io
import keyword
import re
from collections.abc import Iterable, Mapping

from packaging.version import InvalidVersion, Version

from cann_bench_pkg import __version__
from cann_bench_pkg.errors import UsageError
from cann_bench_pkg.util.file_tree import File
from cann_bench_pkg.vendor_tree.manifest import PackageMetadata


def normalize_distribution_name(name: str) -> str:
    """Return the project `name` in the form that wheel and sdist file names use."""
    return re.sub(r"[-_.]+", "_", name).lower()


def derive_package_name(project_name: str) -> str:
    """Return the import name for a project that has no Python package."""
    package = re.sub(r"[-.]", "_", project_name)
    if not re.fullmatch(r"[A-Za-z](\w*[^\W_])?", package, re.ASCII) or keyword.iskeyword(package):
        raise UsageError(
            f"a wheel named {project_name!r} could not be imported. Choose a name that starts with "
            "a letter, contains only letters, digits and `_-.`, and is not a Python keyword."
        )
    return package


def format_wheel_version(metadata: PackageMetadata) -> str:
    """Append local version labels for the SoCs, a toolkit other than CANN, and a partial build."""
    try:
        version = Version(metadata.version)
    except InvalidVersion:
        raise UsageError(
            f"{metadata.version!r} is not a valid wheel version. "
            "Use a version such as 1.2.0 or 1.2.0rc1."
        ) from None
    labels = [version.local, *metadata.socs, metadata.toolkit_kind.removeprefix("cann")]
    if metadata.partial:
        labels.append("partial")
    local_version = ".".join(label for label in labels if label)
    return str(Version(f"{version.public}+{local_version}".rstrip("+")))


def build_minimal_metadata_file(metadata: PackageMetadata) -> File:
    """Return METADATA for a project that has only a name, a version and a description."""
    fields = {"Metadata-Version": "2.1", "Name": metadata.name, "Version": metadata.version}
    if summary := " ".join(metadata.description.split()):
        fields["Summary"] = summary
    fields["Description-Content-Type"] = "text/plain"
    return File.from_content(
        f"{_format_fields(fields)}\nThe Ascend operators of the vendor {metadata.vendor}.\n"
    )


def amend_metadata_file(metadata_file: File, version: str, requirements: Iterable[str]) -> File:
    """Replace the Version field with `version`, and add `requirements`."""
    lines = [f"Version: {version}"]
    lines += [f"Requires-Dist: {requirement}" for requirement in requirements]
    replacement = "\n".join(lines).encode()
    return File.from_content(
        re.sub(rb"(?m)^Version:.*", replacement, metadata_file.read_bytes(), count=1)
    )


def build_wheel_info_file(tag: str) -> File:
    """Return .dist-info/WHEEL."""
    fields = {
        "Wheel-Version": "1.0",
        "Generator": f"cannpkg {__version__}",
        "Root-Is-Purelib": str(tag.endswith("-any")).lower(),
        "Tag": tag,
    }
    return File.from_content(_format_fields(fields))


def encode_record_digest(digest: bytes) -> str:
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


def build_record_file(files: Mapping[str, File], record_path: str) -> File:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    for path, file in files.items():
        digest = encode_record_digest(bytes.fromhex(file.sha256))
        writer.writerow((path, f"sha256={digest}", file.size))
    writer.writerow((record_path, "", ""))
    return File.from_content(stream.getvalue())


def _format_fields(fields: Mapping[str, str]) -> str:
    return "".join(f"{name}: {value}\n" for name, value in fields.items())
