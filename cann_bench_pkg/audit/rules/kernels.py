"""Checks that ops-info, both kernel indexes and the kernel files are consistent.

Each SoC has one summary index, and one operator index for each `opFile`. A kernel's stem is its
path below the kernel directory, without the .o or .json suffix.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from cann_bench_pkg.audit.findings import Violation
from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.util.text import format_count, format_truncated_list
from cann_bench_pkg.vendor_tree.kernel_keys import FORMATS, build_simplified_keys
from cann_bench_pkg.vendor_tree.layout import KERNEL_DIRECTORY, get_index_path, get_ops_info_path
from cann_bench_pkg.vendor_tree.ops_info import OpInfo, to_snake_case
from cann_bench_pkg.vendor_tree.reader import VendorTree
from cann_bench_pkg.vendor_tree.variants import Variant, list_variants

_DIGEST_SUFFIX_PATTERN = re.compile(r"_[0-9a-f]{32}")
_RELOCATABLE_INDEX = "relocatable_kernel_info_config"
# A kernel that is built for ND may implement any of the formats that need no conversion.
_ND_COMPATIBLE_FORMATS = frozenset(
    str(FORMATS[name]) for name in ("ND", "NCHW", "NHWC", "HWCN", "NCDHW", "NDHWC", "DHWCN", "NCL")
)


def check_kernels(vendor: VendorTree) -> Iterator[Violation]:
    if vendor.is_source_only:
        return
    for soc in vendor.socs:
        violations = check_soc_kernels(vendor, soc, vendor.operators[soc])
        yield from violations or _check_unlisted_kernels(vendor, soc)


def check_soc_kernels(vendor: VendorTree, soc: str, op_types: Iterable[str]) -> list[Violation]:
    """Return the violations that affect every operator of `soc`, or else those of `op_types`."""
    violations = list(_check_soc_files(vendor, soc))
    if not violations:
        for op_type in op_types:
            violations += _check_operator_kernels(vendor, soc, op_type)
    return violations


def list_declared_variants(vendor: VendorTree, soc: str, op_type: str) -> list[Variant]:
    """List the variants in ops-info. An operator that selects its dtypes in code has none."""
    try:
        ops_info = vendor.read_json(get_ops_info_path(soc)) or {}
        return list_variants(OpInfo.from_groups(op_type, ops_info[op_type]))
    except CannpkgError, LookupError, ValueError, TypeError, AttributeError:
        return []


def _check_soc_files(vendor: VendorTree, soc: str) -> Iterator[Violation]:
    ops_info_path = get_ops_info_path(soc)
    index_path = get_index_path(soc)
    for path in (ops_info_path, index_path, get_index_path(soc, _RELOCATABLE_INDEX)):
        if is_invalid_json(vendor, path):
            yield _report_invalid_json(vendor, path)
    has_kernels = any(directory.startswith(f"{soc}/") for directory in vendor.kernels)
    if not vendor.get_file(ops_info_path) and (has_kernels or vendor.read_json(index_path)):
        yield Violation("ops-info-missing", ops_info_path, f"{ops_info_path} is missing")
    elif not has_kernels and vendor.operators[soc]:
        op_types = format_truncated_list(vendor.operators[soc])
        detail = f"{KERNEL_DIRECTORY}/{soc} contains no kernel for {op_types}"
        yield Violation("kernel-missing", KERNEL_DIRECTORY, detail)
    elif has_kernels and not vendor.get_file(index_path):
        detail = f"{index_path} is missing"
        yield Violation("index-incomplete", posixpath.dirname(index_path), detail)


def _check_operator_kernels(vendor: VendorTree, soc: str, op_type: str) -> list[Violation]:
    """Stop at the first check that fails, because it would cause the later checks to fail too."""
    ops_info_path = get_ops_info_path(soc)
    groups = (vendor.read_json(ops_info_path) or {}).get(op_type)
    if not isinstance(groups, dict):
        detail = f"{ops_info_path} does not declare {op_type}, which has kernels"
        return [Violation("ops-info-missing", ops_info_path, detail)]
    op_file = str(_get_nested_value(groups, "opFile", "value") or to_snake_case(op_type))
    subdirectory = f"{soc}/{op_file}"
    summary_index_path = get_index_path(soc)
    operator_index_path = get_index_path(soc, op_file)
    if is_invalid_json(vendor, operator_index_path):
        return [_report_invalid_json(vendor, operator_index_path)]

    keys_by_stem = _read_lookup_keys(vendor, summary_index_path, op_type)
    operator_index_stems = _filter_stems(
        vendor, op_type, _read_operator_index(vendor, operator_index_path)
    )
    listed_stems = sorted({*keys_by_stem, *operator_index_stems})
    relocatable_stems = _read_lookup_keys(
        vendor, get_index_path(soc, _RELOCATABLE_INDEX), op_type
    ).keys()
    violations: list[Violation] = []
    for stem in (*listed_stems, *relocatable_stems):
        violations += _check_kernel_files(vendor, stem, op_type)
    if violations:
        return violations

    existing_stems = _filter_stems(vendor, op_type, vendor.kernels.get(subdirectory, ()))
    existing_stems.difference_update(relocatable_stems)
    if not (listed_stems or existing_stems):
        detail = f"{ops_info_path} declares {op_type}, which has no kernel for {soc}"
        return [Violation("kernel-missing", f"{KERNEL_DIRECTORY}/{subdirectory}", detail)]

    unindexed_variants = _find_unindexed_variants(vendor, soc, op_type, keys_by_stem)
    variant_stems = {f"{subdirectory}/{variant.name}" for variant in unindexed_variants}
    required_stems = {*listed_stems, *(variant_stems & existing_stems)} or existing_stems
    missing_stems_by_index = {
        summary_index_path: {
            stem for stem in required_stems if not _has_required_key(vendor, stem, keys_by_stem)
        },
        operator_index_path: required_stems - operator_index_stems,
    }
    for path, stems in missing_stems_by_index.items():
        if stems:
            detail = f"{path} does not list {format_count(len(stems), 'kernel')} of {op_type}"
            violations.append(Violation("index-incomplete", path, detail))
    if violations:
        return violations

    if unindexed_variants:
        labels = format_truncated_list((variant.label for variant in unindexed_variants), 3, " / ")
        detail = f"{ops_info_path} declares {op_type} for {labels}, which no kernel implements"
        return [Violation("variant-missing", f"{KERNEL_DIRECTORY}/{subdirectory}", detail)]
    return []


def is_invalid_json(vendor: VendorTree, path: str) -> bool:
    """Whether `path` exists but does not contain a JSON object."""
    return vendor.get_file(path) is not None and vendor.read_json(path) is None


def _report_invalid_json(vendor: VendorTree, path: str) -> Violation:
    if error := vendor.nesting_errors.get(path):
        return Violation("json-invalid", path, error.cause)
    return Violation("json-invalid", path, f"{path} is truncated or is not a JSON object")


def _get_nested_value(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _ensure_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _read_lookup_keys(vendor: VendorTree, index_path: str, op_type: str) -> dict[str, set[str]]:
    """Return the lookup keys by kernel stem. The legacy index format has one entry per key."""
    entries = _get_nested_value(vendor.read_json(index_path), op_type, "binaryList")
    keys_by_stem: dict[str, set[str]] = {}
    for entry in _ensure_list(entries):
        binary_path = _get_nested_value(entry, "binPath")
        if binary_path and _get_nested_value(entry, "coreType") is not None:
            keys = keys_by_stem.setdefault(str(binary_path).removesuffix(".o"), set())
            keys.update(map(str, _ensure_list(entry.get("simplifiedKey"))))
    return keys_by_stem


def _read_operator_index(vendor: VendorTree, index_path: str) -> set[str]:
    """Return the kernel stems that the operator index at `index_path` lists."""
    entries = _ensure_list(_get_nested_value(vendor.read_json(index_path), "binList"))
    paths = (_get_nested_value(entry, "binInfo", "jsonFilePath") for entry in entries)
    return {str(path).removesuffix(".json") for path in paths if path}


def _filter_stems(vendor: VendorTree, op_type: str, stems: Iterable[str]) -> set[str]:
    """Remove the kernels of other types: types with one `opFile` share a directory and an index."""
    selected_stems = set()
    for stem in stems:
        kernel_type = _DIGEST_SUFFIX_PATTERN.split(posixpath.basename(stem))[0]
        if kernel_type == op_type or kernel_type not in vendor.types:
            selected_stems.add(stem)
    return selected_stems


def _check_kernel_files(vendor: VendorTree, stem: str, op_type: str) -> Iterator[Violation]:
    binary_path = f"{KERNEL_DIRECTORY}/{stem}.o"
    metadata_path = f"{KERNEL_DIRECTORY}/{stem}.json"
    for path in (binary_path, metadata_path):
        if not vendor.get_file(path):
            yield Violation("kernel-missing", path, f"{path}, a kernel of {op_type}, is missing")
    if is_invalid_json(vendor, metadata_path):
        yield _report_invalid_json(vendor, metadata_path)
    binary = vendor.get_file(binary_path)
    metadata = vendor.read_json(metadata_path)
    if binary is None or metadata is None:
        return
    if not binary.size or metadata.get("sha256", binary.sha256) != binary.sha256:
        detail = f"{binary_path} does not match the sha256 in its .json"
        for path in (binary_path, metadata_path):
            yield Violation("kernel-damaged", path, detail)


def _has_required_key(vendor: VendorTree, stem: str, keys_by_stem: Mapping[str, set[str]]) -> bool:
    """Whether the summary index has one of the keys in the metadata of the kernel `stem`.

    A kernel with no keys needs none: only hand-written functions call it, through the operator
    index.
    """
    metadata = vendor.read_json(f"{KERNEL_DIRECTORY}/{stem}.json")
    kernel_keys = _ensure_list(_get_nested_value(metadata, "supportInfo", "simplifiedKey"))
    return not kernel_keys or not keys_by_stem.get(stem, set()).isdisjoint(map(str, kernel_keys))


def _find_unindexed_variants(
    vendor: VendorTree, soc: str, op_type: str, keys_by_stem: Mapping[str, set[str]]
) -> list[Variant]:
    """Find the declared variants that the summary index lists neither by name nor by key."""
    if not keys_by_stem:
        return []
    entry = _get_nested_value(vendor.read_json(get_index_path(soc)), op_type)
    has_dtype_mode = "dtypeMode" in str(_get_nested_value(entry, "params"))
    if has_dtype_mode or _get_nested_value(entry, "simplifiedKeyMode"):
        return []  # The keys of these modes cannot be derived from ops-info.
    kernel_names = set(map(posixpath.basename, keys_by_stem))
    signatures = {_parse_signature(key) for keys in keys_by_stem.values() for key in keys}

    def has_matching_keys(variant: Variant) -> bool:
        try:
            unmatched = set(map(_parse_signature, build_simplified_keys(variant))) - signatures
        except CannpkgError:
            return True
        # A prefix is a match, because a key in the index may continue with attributes.
        return all(
            any(signature[: len(prefix)] == prefix for signature in signatures)
            for prefix in unmatched
        )

    return [
        variant
        for variant in list_declared_variants(vendor, soc, op_type)
        if variant.name not in kernel_names and not has_matching_keys(variant)
    ]


def _parse_signature(key: str) -> tuple[tuple[str, str], ...]:
    """Return the (dtype, format) pairs in a lookup key such as `Add/d=0,p=1/1,2/1,2`."""
    signature = []
    for tensor in key.split("/")[2:]:
        dtype, _, tensor_format = tensor.partition(",")
        signature.append((dtype, "" if tensor_format in _ND_COMPATIBLE_FORMATS else tensor_format))
    return tuple(signature)


def _check_unlisted_kernels(vendor: VendorTree, soc: str) -> Iterator[Violation]:
    listed_stems: set[str] = set()
    for match in vendor.match_paths(get_index_path(soc, "[^/]+")):
        index_path = match[0]
        listed_stems |= _read_operator_index(vendor, index_path)
        for op_type in vendor.read_json(index_path) or ():
            listed_stems.update(_read_lookup_keys(vendor, index_path, op_type))
    for stems in vendor.kernels.values():
        for stem in stems:
            if stem.startswith(f"{soc}/") and stem not in listed_stems:
                path = f"{KERNEL_DIRECTORY}/{stem}.o"
                yield Violation("file-unlisted", path, f"no index lists {path}")
