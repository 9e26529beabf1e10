"""Makes this package's Ascend operators visible to CANN. Added by cannpkg; runs on Python 3.8."""

import _thread
import ctypes
import os
import sys

from . import build_info, conflicts

PACKAGE_NAME = __name__.rpartition(".")[0]
API_LIBRARY_PATH = "op_api/lib/libcust_opapi.so"
VENDOR_DIRECTORY = None
if build_info.VENDOR:
    VENDOR_DIRECTORY = os.path.realpath(f"{os.path.dirname(__file__)}/vendors/{build_info.VENDOR}")

_CPU_RUNTIME_PATH = "cpu/lib64/libascendcl.so"
_PATH_VARIABLE = "ASCEND_CUSTOM_OPP_PATH"

# All wheels in a process share this lock and registry, even if they leave `sys.modules`. The
# registry maps each active vendor directory to its package's name and its operator names.
# Wheels of every cannpkg version read it, so its format must not change.
_lock, _registry = vars(sys).setdefault("_cannpkg_vendors", (_thread.RLock(), {}))


def activate():
    if not VENDOR_DIRECTORY:
        _load_dependencies()
        return
    # Set the search path first: torch_npu reads it only once, when it is imported.
    with _lock:
        was_registered = VENDOR_DIRECTORY in _registry
        entries = _read_search_path()
        was_listed = VENDOR_DIRECTORY in map(os.path.realpath, entries)
        _require_no_conflict(entries)
        is_path_changed = not was_listed or _is_shadowed(entries)
        if is_path_changed:
            _write_search_path([VENDOR_DIRECTORY, *_exclude_this_vendor(entries)])
        _registry[VENDOR_DIRECTORY] = PACKAGE_NAME, build_info.OPERATOR_NAMES
    try:
        if is_path_changed:
            _warn_if_path_is_ineffective()
        _load_dependencies()
    except BaseException:
        # The program may now import another package with these operators, such as for another SoC.
        with _lock:
            if not was_registered:
                del _registry[VENDOR_DIRECTORY]
            if not was_listed:
                _write_search_path(_exclude_this_vendor(_read_search_path()))
        raise


def load_library(relative_path):
    """Load a library from the vendor directory. Return None if the file does not exist."""
    if not VENDOR_DIRECTORY:
        return None
    path = os.path.join(VENDOR_DIRECTORY, relative_path)
    if not os.path.exists(path):
        return None
    try:
        return ctypes.CDLL(path)
    except OSError as error:
        message = f"{PACKAGE_NAME} cannot load {path}: {error}"
        if "cannot open shared object file" in message:
            message += "\nIf that library is CANN's, source its set_env.sh before starting Python."
        raise ImportError(message, name=PACKAGE_NAME) from None


def _load_dependencies():
    if build_info.TORCH:
        _import_torch(**build_info.TORCH)
    if not _get_loaded_library("libascendcl.so"):
        load_library(_CPU_RUNTIME_PATH)
    _check_soc()
    load_library(API_LIBRARY_PATH)
    if build_info.TORCH:
        _preload_linked_libraries(f"cxx_abi_{build_info.TORCH['abi']}/lib")


def _preload_linked_libraries(directory):
    """LD_LIBRARY_PATH precedes the extension's RUNPATH, and may have another version of each."""
    for name in build_info.LINKED_LIBRARIES:
        import contextlib

        # A library may have undefined symbols that only the extension's other libraries define.
        with contextlib.suppress(ImportError):
            load_library(f"{directory}/{name}")


def _read_search_path():
    return [entry for entry in os.environ.get(_PATH_VARIABLE, "").split(":") if entry]


def _write_search_path(entries):
    if any(":" in entry for entry in entries):
        raise ImportError(
            f"{_PATH_VARIABLE} cannot contain {VENDOR_DIRECTORY}. "
            f"Install {PACKAGE_NAME} in a path without a colon.",
            name=PACKAGE_NAME,
        )
    if entries:
        os.environ[_PATH_VARIABLE] = ":".join(entries)
    else:
        os.environ.pop(_PATH_VARIABLE, None)


def _exclude_this_vendor(entries):
    return [entry for entry in entries if os.path.realpath(entry) != VENDOR_DIRECTORY]


def _find_shared_names(directory):
    other_names = _registry[directory][1] if directory in _registry else None
    return conflicts.find_shared_names(
        VENDOR_DIRECTORY, build_info.OPERATOR_NAMES, directory, other_names
    )


def _require_no_conflict(entries):
    packages = conflicts.find_imported_vendors(entries)
    packages.update({directory: name for directory, (name, _) in _registry.items()})
    packages.pop(VENDOR_DIRECTORY, None)
    for directory, package_name in packages.items():
        shared_names = _find_shared_names(directory)
        if shared_names:
            raise ImportError(
                f"{PACKAGE_NAME} and {package_name}, which is already imported, both define "
                f"{conflicts.format_names(shared_names)}. CANN resolves these names for the whole "
                "process, so one package would run the other's kernels. Use separate processes, "
                f"or rename the operators.\n  {VENDOR_DIRECTORY}\n  {directory}",
                name=PACKAGE_NAME,
            )
        library_path = conflicts.find_different_library(build_info.LINKED_LIBRARIES, directory)
        if library_path:
            raise ImportError(
                f"{PACKAGE_NAME} and {package_name}, which is already imported, have different "
                f"libraries named {os.path.basename(library_path)}. The dynamic loader resolves "
                "that name once in a process, so one package would run the other's code. Use "
                f"separate processes, or rename a library.\n  {VENDOR_DIRECTORY}\n  {library_path}",
                name=PACKAGE_NAME,
            )


def _is_shadowed(entries):
    """A child process inherits the entries of wheels that it does not import."""
    directories = list(map(os.path.realpath, entries))
    preceding_directories = directories[: directories.index(VENDOR_DIRECTORY)]
    return any(map(_find_shared_names, filter(conflicts.is_wheel_vendor, preceding_directories)))


def _warn_if_path_is_ineffective():
    if ".o" in VENDOR_DIRECTORY:
        _emit_warning(
            "CANN truncates a kernel's path at its first '.o', so it will not find the kernels in "
            f"{VENDOR_DIRECTORY}. Install {PACKAGE_NAME} in a path without '.o'."
        )
    if _has_cann_started():
        from shlex import quote

        existing_entries = f'"${{{_PATH_VARIABLE}:+:${_PATH_VARIABLE}}}"'
        _emit_warning(
            f"CANN has started, and may have indexed its kernels without those of {PACKAGE_NAME}. "
            f"Put `import {PACKAGE_NAME}` before any NPU operation, or first run:\n"
            f"  export {_PATH_VARIABLE}={quote(VENDOR_DIRECTORY)}{existing_entries}"
        )


def _emit_warning(message):
    import warnings

    # Level 5 is the statement that imports the package.
    warnings.warn(message, RuntimeWarning, stacklevel=5)


def _get_loaded_library(name):
    """Return the library `name` if the process has already loaded it, or else None."""
    try:
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        return None


def _has_cann_started():
    """Return True unless every loaded CANN component reports that it is not initialized."""
    if "torch_npu" in sys.modules:
        npu = getattr(sys.modules["torch_npu"], "npu", None)
        if not hasattr(npu, "is_initialized") or npu.is_initialized():
            return True
    runtime = _get_loaded_library("libascendcl.so")
    if hasattr(runtime, "aclrtGetDevice"):
        return runtime.aclrtGetDevice(ctypes.byref(ctypes.c_int32())) == 0
    return bool(runtime or _get_loaded_library("libnnopbase.so"))


def _check_soc():
    """Query the runtime only if it is already loaded: the application must start CANN itself."""
    get_soc_name = getattr(_get_loaded_library("libascendcl.so"), "aclrtGetSocName", None)
    if get_soc_name is None or not build_info.SOCS:
        return
    get_soc_name.restype = ctypes.c_char_p
    chip = (get_soc_name() or b"").decode(errors="replace")
    soc = next((soc for soc in build_info.CHIPS if _matches_soc(chip, soc)), None)
    if soc and soc not in build_info.SOCS:
        raise ImportError(
            f"{PACKAGE_NAME} was built for {', '.join(build_info.SOCS)}, "
            f"but this machine is {soc} ({chip}). Rebuild it: cannpkg build --soc={soc}",
            name=PACKAGE_NAME,
        )


def _matches_soc(chip, soc):
    # Use the C library's fnmatch: importing Python's would double the activation time.
    fnmatch = ctypes.CDLL(None).fnmatch
    patterns = (soc, *build_info.CHIPS[soc])
    return any(fnmatch(pattern.encode(), chip.encode(), 0) == 0 for pattern in patterns)


def _import_torch(version, abi, modules):
    """Check torch's `version` and `abi`, then import the `modules` that the extension links to."""
    requirement = f"{PACKAGE_NAME} was built for torch {version} with C++ ABI {abi}"
    try:
        import torch
    except ImportError as error:
        raise ImportError(
            f"{requirement}, which cannot be imported: {error}", name=PACKAGE_NAME
        ) from error
    actual_version = torch.__version__.partition("+")[0]
    actual_abi = int(torch.compiled_with_cxx11_abi())
    if (actual_version, actual_abi) != (version, abi):
        raise ImportError(
            f"{requirement}, but this is torch {actual_version} with C++ ABI {actual_abi}. "
            "Install that torch, or rebuild with this one: cannpkg build",
            name=PACKAGE_NAME,
        )
    for module in modules:
        __import__(module)
