# shellcheck shell=sh
# Sourced by the checkout's scripts, which set $checkout.

is_supported_python() {
    "$1" -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null
}

# Prints an interpreter that can run cannpkg. python3 is often older, because torch_npu needs that.
find_python() {
    for candidate in "${PYTHON:-python3}" python3.15 python3 \
        "${PYENV_ROOT:-${HOME:-}/.pyenv}"/versions/3.15*/bin/python; do
        is_supported_python "$candidate" && printf '%s\n' "$candidate" && return
    done
    uv python find --no-project '>=3.15' 2>/dev/null && return
    echo "cannpkg needs Python 3.15: run 'uv python install 3.15', or set PYTHON to its path." >&2
    return 1
}

# Creates the checkout's virtual environment if it is absent, and prints its directory.
create_environment() {
    directory=${checkout:?}/.venv
    # A .venv of an older Python may hold the user's torch, so it is never replaced.
    if [ -e "$directory" ] && ! is_supported_python "$directory/bin/python"; then
        directory=$checkout/.venv-3.15
    fi
    if ! [ -x "$directory/bin/pip" ]; then
        base_python=$(find_python) || return
        "$base_python" -m venv "$directory" >&2 || return
    fi
    printf '%s\n' "$directory"
}
