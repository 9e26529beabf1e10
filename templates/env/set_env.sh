# shellcheck shell=sh
# Makes this package's operators visible to CANN. Source it from bash, zsh, dash or busybox:
#
#     . set_env.sh [--cxx_abi=0|1]
#
# It runs in the caller's shell, possibly under `set -eu`, so every name starts with _cannpkg_ and
# is unset at the end. cann-bench parses this file as text and misreads a line that both assigns
# and exports a variable, so those are always separate commands.

# The vendor directory. The installer writes its absolute path here, for shells that do not give a
# sourced script its own path. In dist/set_env.sh, it is relative to the script.
_cannpkg_home=''

_cannpkg_log_error() {
    printf 'set_env.sh: %s\n' "$1" >&2
}

# Sets $_cannpkg_home to the vendor directory of the script at path $1, or fails if it has none.
_cannpkg_resolve_script_path() {
    case /$1 in
        */set_env.sh | */set_env.bash) ;;
        *) return 1 ;;
    esac
    case $1 in
        /*) ;;
        *) set -- "./$1" ;;
    esac
    # The candidates for dist/set_env.sh, set_env.sh and bin/set_env.bash, in that order.
    for _cannpkg_candidate in "${1%/*}/$_cannpkg_home" "${1%/*}" "${1%/*}/.."; do
        [ -f "$_cannpkg_candidate/cannpkg.json" ] || continue
        # The backslash bypasses an alias for cd.
        _cannpkg_home=$(\cd "$_cannpkg_candidate" >/dev/null 2>&1 && printf '%s' "$PWD") || return 1
        # Replace a version directory with the vendor's symlink, which stays valid after an upgrade.
        case $_cannpkg_home in
            */.cannpkg-*/*/*) _cannpkg_home=${_cannpkg_home%/.cannpkg-*}/${_cannpkg_home##*/} ;;
        esac
        return 0
    done
    return 1
}

# Finds this script among the shell's open files. dash and busybox use descriptors from 10 upwards.
_cannpkg_search_file_descriptors() {
    # In a subshell, $$ is the parent's process ID. /proc/self/stat starts with the actual one.
    IFS=' ' read -r _cannpkg_pid _cannpkg_unused 2>/dev/null </proc/self/stat || return 1
    for _cannpkg_descriptor in 19 18 17 16 15 14 13 12 11 10; do
        _cannpkg_candidate=/proc/$_cannpkg_pid/fd/$_cannpkg_descriptor
        [ -f "$_cannpkg_candidate" ] || continue
        _cannpkg_resolve_script_path "$(readlink "$_cannpkg_candidate")" && return 0
    done
    return 1
}

# Sets $_cannpkg_home from the script's path, else the stored path, else the shell's open files.
# $1 is the top-level $0, which is the script's path in zsh.
_cannpkg_find_vendor_directory() {
    # shellcheck disable=SC3028 # BASH_SOURCE is unset in other shells.
    _cannpkg_resolve_script_path "${BASH_SOURCE:-${ZSH_VERSION:+$1}}" && return 0
    case $_cannpkg_home in
        /*) [ -f "$_cannpkg_home/cannpkg.json" ] && return 0 ;;
    esac
    _cannpkg_search_file_descriptors && return 0
    _cannpkg_log_error 'cannot find the vendor directory. Source the copy inside vendors/NAME/.'
    return 1
}

# Sets $_cannpkg_abi to torch's C++ ABI, or to 1 if there is no torch. Importing torch takes
# seconds, so this searches libc10.so for the ABI 0 symbol of c10::Device(const std::string&).
_cannpkg_detect_torch_abi() {
    "$(command -v python3 || command -v python)" -c '
import sys
specs = (finder.find_spec("torch", None) for finder in sys.meta_path)
torch_spec = next(spec for spec in specs if spec)
torch_directory = next(iter(torch_spec.submodule_search_locations))
with open(torch_directory + "/lib/libc10.so", "rb") as library:
    sys.exit(10 if b"_ZN3c106DeviceC1ERKSs" in library.read() else 0)
' </dev/null >/dev/null 2>&1
    case $? in
        10) _cannpkg_abi=0 ;;
        *) _cannpkg_abi=1 ;;
    esac
}

# Sets $_cannpkg_abi from --cxx_abi, else CANNPKG_CXX_ABI, else torch. Unknown arguments are
# ignored, because a script that is sourced without arguments receives its caller's.
_cannpkg_select_abi() {
    # The setting has the form NAME=VALUE, so that the error message can name its source.
    _cannpkg_setting=${CANNPKG_CXX_ABI:+CANNPKG_CXX_ABI=$CANNPKG_CXX_ABI}
    for _cannpkg_argument in "$@"; do
        case $_cannpkg_argument in
            --cxx_abi | --cxx_abi=*) _cannpkg_setting=$_cannpkg_argument ;;
        esac
    done
    case $_cannpkg_setting in
        '') _cannpkg_detect_torch_abi ;;
        --cxx_abi=[01] | CANNPKG_CXX_ABI=[01]) _cannpkg_abi=${_cannpkg_setting#*=} ;;
        *)
            _cannpkg_log_error \
                "$_cannpkg_setting is not a valid C++ ABI. Use ${_cannpkg_setting%%=*}=0 or =1."
            return 1
            ;;
    esac
}

# Removes every occurrence of directory $2 from the search path variable named $1.
_cannpkg_remove_path() {
    # With a colon at both ends, every entry is between two colons.
    eval "_cannpkg_entries=:\${$1:-}:"
    case $_cannpkg_entries in
        *:"$2":*)
            _cannpkg_entries=${_cannpkg_entries%%:"$2":*}:${_cannpkg_entries#*:"$2":}
            _cannpkg_entries=${_cannpkg_entries#:}
            eval "$1=\${_cannpkg_entries%:}"
            _cannpkg_remove_path "$@"
            ;;
    esac
}

# Makes directory $2 the first entry of the search path variable named $1, and exports it.
_cannpkg_prepend_path() {
    _cannpkg_remove_path "$@"
    # Expands to NAME=$2${NAME:+:$NAME}, which adds no colon to an empty variable.
    eval "$1=\$2\${$1:+:\$$1}; export $1"
}

# In the search path variable named $1, replaces the other ABI's subdirectory $2 with the selected
# ABI's. lib is always added, and any other subdirectory only if it exists.
_cannpkg_prepend_abi_path() {
    _cannpkg_remove_path "$1" "$_cannpkg_home/cxx_abi_$((1 - _cannpkg_abi))/$2"
    if [ "$2" = lib ] || [ -d "$_cannpkg_home/cxx_abi_$_cannpkg_abi/$2" ]; then
        _cannpkg_prepend_path "$1" "$_cannpkg_home/cxx_abi_$_cannpkg_abi/$2"
    fi
}

_cannpkg_set_search_paths() {
    _cannpkg_prepend_path ASCEND_CUSTOM_OPP_PATH "$_cannpkg_home"
    if [ -d "$_cannpkg_home/cpu/lib64" ]; then
        _cannpkg_prepend_path LD_LIBRARY_PATH "$_cannpkg_home/cpu/lib64"
    fi
    _cannpkg_prepend_abi_path LD_LIBRARY_PATH tests/atbopstest
    _cannpkg_prepend_abi_path LD_LIBRARY_PATH examples
    _cannpkg_prepend_abi_path LD_LIBRARY_PATH lib
    _cannpkg_prepend_path LD_LIBRARY_PATH "$_cannpkg_home/op_api/lib"
    _cannpkg_prepend_abi_path PATH bin
}

_cannpkg_set_atb_variables() {
    # Keep an ATB_HOME_PATH that names another ATB installation: ATB reads atb_ops_info.ini from
    # there, and skips input validation without it.
    if [ ! -f "${ATB_HOME_PATH:-}/configs/ops_configs/atb_ops_info.ini" ] ||
        [ "${ATB_HOME_PATH%/cxx_abi_?}" = "$_cannpkg_home" ]; then
        ATB_HOME_PATH=$_cannpkg_home/cxx_abi_$_cannpkg_abi
    fi
    export ATB_HOME_PATH
    for _cannpkg_setting in \
        ATB_STREAM_SYNC_EVERY_KERNEL_ENABLE=0 \
        ATB_STREAM_SYNC_EVERY_RUNNER_ENABLE=0 \
        ATB_STREAM_SYNC_EVERY_OPERATION_ENABLE=0 \
        ATB_OPSRUNNER_KERNEL_CACHE_LOCAL_COUNT=1 \
        ATB_OPSRUNNER_KERNEL_CACHE_GLOABL_COUNT=5 \
        ATB_WORKSPACE_MEM_ALLOC_ALG_TYPE=1 \
        ATB_COMPARE_TILING_EVERY_KERNEL=0 \
        ATB_SHARE_MEMORY_NAME_SUFFIX= \
        ATB_MATMUL_SHUFFLE_K_ENABLE=1 \
        LCCL_DETERMINISTIC=0 \
        LCCL_PARALLEL=0; do
        # Expands to ${NAME=VALUE}, which assigns only if NAME is unset.
        eval ": \"\${$_cannpkg_setting}\"; export ${_cannpkg_setting%%=*}"
    done
}

# $1 is the top-level $0. The other arguments are the script's.
_cannpkg_activate_package() {
    # Suspend the user's zsh options until this function returns.
    [ -z "${ZSH_VERSION:-}" ] || emulate -L sh
    _cannpkg_find_vendor_directory "$1" || return 1
    _cannpkg_select_abi "$@" || return 1
    case $_cannpkg_home in
        *:*)
            _cannpkg_log_error \
                "$_cannpkg_home contains a colon, the search path separator. Move the directory."
            return 1
            ;;
    esac
    _cannpkg_set_search_paths
    _cannpkg_set_atb_variables
}

_cannpkg_unset_names() {
    unset _cannpkg_home _cannpkg_abi _cannpkg_argument _cannpkg_candidate _cannpkg_descriptor \
        _cannpkg_entries _cannpkg_pid _cannpkg_setting _cannpkg_unused
    unset -f _cannpkg_log_error _cannpkg_resolve_script_path _cannpkg_search_file_descriptors \
        _cannpkg_find_vendor_directory _cannpkg_detect_torch_abi _cannpkg_select_abi \
        _cannpkg_remove_path _cannpkg_prepend_path _cannpkg_prepend_abi_path \
        _cannpkg_set_search_paths _cannpkg_set_atb_variables _cannpkg_activate_package \
        _cannpkg_unset_names
}

if _cannpkg_activate_package "$0" "$@"; then
    _cannpkg_unset_names
else
    _cannpkg_unset_names
    # Under `set -e`, a bare `return 1` would terminate dash even if the caller tests the status.
    # shellcheck disable=SC2317 # `exit` is reached if the script is executed instead of sourced.
    return 1 || exit 1
fi
