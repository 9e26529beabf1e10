"""Assembles the kernel files, indexes and ops-info of one SoC in the vendor tree."""

import json
from collections.abc import Iterable

from cann_bench_pkg.util.file_tree import File, Tree
from cann_bench_pkg.vendor_tree.json_text import serialize_json
from cann_bench_pkg.vendor_tree.kernel_index import KernelBinary, build_indexes
from cann_bench_pkg.vendor_tree.layout import INDEX_DIRECTORY, KERNEL_DIRECTORY, get_ops_info_path
from cann_bench_pkg.vendor_tree.ops_info import OpsInfo, format_ops_info_json
from cann_bench_pkg.vendor_tree.variants import Variant


def build_kernel_tree(
    soc: str, ops: OpsInfo, kernels: Iterable[tuple[Variant, File, File]]
) -> Tree:
    """One SoC's ops-info, kernels and indexes, given each variant's `.o` and `.json`."""
    tree = {get_ops_info_path(soc): File.from_content(format_ops_info_json(ops))}
    binaries = []
    for variant, object_file, metadata_file in kernels:
        stem = f"{soc}/{variant.op.op_file}/{variant.name}"
        metadata = {**json.loads(metadata_file.read_bytes()), "filePath": f"{stem}.json"}
        binaries.append(KernelBinary(variant, stem, metadata))
        tree[f"{KERNEL_DIRECTORY}/{stem}.o"] = object_file
        tree[f"{KERNEL_DIRECTORY}/{stem}.json"] = File.from_content(serialize_json(metadata, 1))
    for name, index in build_indexes(binaries).items():
        tree[f"{INDEX_DIRECTORY}/{soc}/{name}"] = File.from_content(serialize_json(index, 2))
    return tree
