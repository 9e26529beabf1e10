#!/bin/sh
# `cannpkg build`, from this checkout. With no project named, it builds the sample into dist/.
set -eu
checkout=$(dirname "$(readlink -f "$0")")
CANNPKG_PROJECT=$checkout exec "$checkout/scripts/cannpkg.sh" build "$@"
