#!/bin/sh
# Installs what the tests need, then runs the linters, mypy and pytest. Arguments go to pytest.
set -eu
checkout=$(dirname "$(dirname "$(readlink -f "$0")")")
cd "$checkout"
# shellcheck source=scripts/find_python.sh
. scripts/find_python.sh

# Prints a Python that is older than cannpkg's, runs the current torch and can build extensions.
find_older_python() {
    for candidate in /usr/bin/python3 python3.11 python3.12 python3.13 python3.14; do
        "$candidate" -c '
import ensurepip, os, sys, sysconfig
has_headers = os.path.exists(sysconfig.get_path("include") + "/Python.h")
sys.exit(not (has_headers and (3, 11) <= sys.version_info < (3, 15)))
' 2>/dev/null && echo "$candidate" && return
    done
    return 1
}

missing=
for program in busybox cmake dash g++ gdb git make makeself openssl shellcheck unzip zsh zstd; do
    command -v "$program" >/dev/null || missing="$missing $program"
done
[ -n "${TEST_TARGET_PYTHON:-}" ] || find_older_python >/dev/null ||
    missing="$missing python3-dev python3-venv"
if [ -n "$missing" ]; then
    command -v apt-get >/dev/null || { echo "Install these first:$missing" >&2; exit 1; }
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update -qq
    # shellcheck disable=SC2086 # One argument for each package.
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y $missing >/dev/null
fi

export PIP_DISABLE_PIP_VERSION_CHECK=1
if [ -z "${TEST_TARGET_PYTHON:-}" ]; then
    older_python=$(find_older_python) ||
        { echo "The tests also need a Python from 3.11 to 3.14 on PATH." >&2; exit 1; }
    [ -x .venv-target/bin/pip ] || "$older_python" -m venv .venv-target
    .venv-target/bin/python -m pip install --quiet -r tests/target-requirements.txt
fi
environment=$(create_environment)
PATH=$environment/bin:$PATH
python -m pip install --quiet -r tests/requirements.txt

ruff check
ruff format --check
cpp_files=$(git ls-files '*.cpp' '*.cc' '*.h' 'templates/project/*.cpp.j2' \
    'templates/project/*.h.j2')
echo "$cpp_files" | xargs -d '\n' clang-format --dry-run --Werror
mypy
shellcheck build.sh scripts/*.sh
pytest --numprocesses=auto --dist=worksteal "$@"
