#!/bin/sh
# `cannpkg smoke`, from this checkout. With no DIR, it tests the sample as built in dist/.
set -eu
scripts=$(dirname "$(readlink -f "$0")")
CANNPKG_PROJECT=${scripts%/*} exec "$scripts/cannpkg.sh" smoke "$@"
