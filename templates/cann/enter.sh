#!/usr/bin/env bash
# Usage: enter.sh ROOT SET_ENV GENERATED_DIRECTORY PROGRAM [ARGUMENT...]
# Runs one of CANN's programs in the environment that it expects. SET_ENV may be empty.

# The function hides this script's arguments from set_env.sh. The local variable discards the
# vendors that set_env.sh adds, so that the staged vendor remains the only one.
source_set_env() {
    # shellcheck disable=SC2034
    local ASCEND_CUSTOM_OPP_PATH
    # shellcheck source=/dev/null
    . "$cannpkg_set_env" >/dev/null
}

# The drivers load the tiling library of every vendor in opp/vendors/config.ini, and a tiling
# struct registered there would change the kernel. Replace opp with symlinks to its other entries.
hide_installed_vendors() {
    local entry filtered_opp=$cannpkg_generated/opp
    mkdir -p "$filtered_opp" || exit
    for entry in "$ASCEND_OPP_PATH"/*; do
        [ "${entry##*/}" = vendors ] || ln -sfn "$entry" "$filtered_opp/${entry##*/}" || exit
    done
    ASCEND_OPP_PATH=$filtered_opp
}

cannpkg_root=$1 cannpkg_set_env=$2 cannpkg_generated=$3
shift 3

# The values that 8.1's set_env.sh sets, in case it is missing or names a directory that has moved.
cann_root=$cannpkg_root
tbe_directory=$cann_root/opp/built-in/op_impl/ai_core/tbe
library_path=$cann_root/tools/aml/lib64:$cann_root/tools/aml/lib64/plugin
library_path+=:$cann_root/lib64:$cann_root/lib64/plugin/opskernel
library_path+=:$cann_root/lib64/plugin/nnengine:$tbe_directory/op_tiling/lib/linux/$HOSTTYPE
export LD_LIBRARY_PATH=$cannpkg_generated/lib:$library_path${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export PYTHONPATH=$cann_root/python/site-packages:$tbe_directory${PYTHONPATH:+:$PYTHONPATH}
compiler_path=$cann_root/compiler/ccec_compiler/bin:$cann_root/tools/ccec_compiler/bin
export PATH=$cann_root/bin:$compiler_path:$PATH

if [ -n "$cannpkg_set_env" ]; then
    source_set_env
fi

# set_env.sh may have overwritten any variable without the cannpkg_ prefix.
cann_root=$cannpkg_root
export ASCEND_HOME_PATH=$cann_root ASCEND_TOOLKIT_HOME=$cann_root ASCEND_AICPU_PATH=$cann_root
export ASCEND_OPP_PATH=$cann_root/opp TOOLCHAIN_HOME=$cann_root/toolkit
# This directory contains the python3 that starts the target interpreter.
export PATH=$cannpkg_generated/bin:$PATH
if [ -e "$ASCEND_OPP_PATH/vendors/config.ini" ]; then
    hide_installed_vendors
fi
exec "$@"
