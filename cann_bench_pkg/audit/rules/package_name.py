"""The rule that an archive for a single SoC has that SoC in its file name."""

import posixpath
from collections.abc import Iterator

from cann_bench_pkg.audit.findings import Violation
from cann_bench_pkg.audit.package import Package, normalize_name


def check_soc_in_name(package: Package) -> Iterator[Violation]:
    vendors = package.vendors.values()
    socs = {soc for vendor in vendors for soc in vendor.socs}
    # A package that cannpkg built records its SoCs in the manifest, and rejects any other SoC.
    if package.kind == "folder" or len(socs) != 1 or any(vendor.metadata for vendor in vendors):
        return
    (soc,) = socs
    file_name = posixpath.basename(package.path)
    if normalize_name(soc.removeprefix("ascend")) not in normalize_name(file_name):
        detail = f"the kernels are for {soc} only, but the file name {file_name} omits the SoC"
        yield Violation("soc-unnamed", "", detail)
