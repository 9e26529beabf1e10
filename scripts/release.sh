#!/bin/sh
# `cannpkg release`, from this checkout: the sample, for its three SoCs, into release/.
set -eu
scripts=$(dirname "$(readlink -f "$0")")
# The sample's operators replace CANN's own on purpose.
CANNPKG_PROJECT=${scripts%/*} exec "$scripts/cannpkg.sh" release \
    --soc=ascend910b,ascend910_93,ascend950 --allow=name-clash "$@"
