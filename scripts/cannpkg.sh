#!/bin/sh
# Runs this checkout's cannpkg. A .venv is created only if Python 3.15 lacks the libraries.
set -eu
checkout=$(dirname "$(dirname "$(readlink -f "$0")")")
# shellcheck source=scripts/find_python.sh
. "$checkout/scripts/find_python.sh"

run_if_usable() {
    python=$1
    shift
    if "$python" "$checkout/scripts/has_libraries.py" 2>/dev/null; then
        PYTHONPATH=$checkout${PYTHONPATH:+:$PYTHONPATH} exec "$python" -m cann_bench_pkg "$@"
    fi
}

run_if_usable "$checkout/.venv/bin/python" "$@"
run_if_usable "$checkout/.venv-3.15/bin/python" "$@"
base_python=$(find_python)
run_if_usable "$base_python" "$@"

environment=$(create_environment)
echo "Installing cannpkg's libraries into $environment" >&2
"$environment/bin/python" -m pip install --quiet --disable-pip-version-check \
    -r "$checkout/requirements.txt" >&2
run_if_usable "$environment/bin/python" "$@"
echo "$environment lacks a library of cannpkg's after the installation. Delete it, and retry." >&2
exit 1
