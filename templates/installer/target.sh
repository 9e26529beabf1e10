# Selects the installation prefix, and checks that the package can be installed there.

# Sets $normalized_path to $1 as an absolute path without "." or ".." components. It is empty for
# the root directory. A symlink is resolved only where ".." follows it.
normalize_path() {
    case $1 in
        /*) remaining_components=$1/ ;;
        *) remaining_components=$PWD/$1/ ;;
    esac
    normalized_path=
    while [ -n "$remaining_components" ]; do
        component=${remaining_components%%/*}
        remaining_components=${remaining_components#*/}
        case $component in
            '' | .) ;;
            ..)
                if [ -L "$normalized_path" ]; then
                    normalized_path=$(readlink -f "$normalized_path")
                fi
                normalized_path=${normalized_path%/*}
                ;;
            *) normalized_path=$normalized_path/$component ;;
        esac
    done
}

# Sets $prefix, $vendors_directory, $vendor_path and $update_config.
select_prefix() {
    if [ -n "$install_path" ]; then
        normalize_path "$install_path"
        update_config=
    elif [ -n "${ASCEND_OPP_PATH:-}" ]; then
        [ -d "$ASCEND_OPP_PATH" ] ||
            exit_with_usage_error "ASCEND_OPP_PATH is $ASCEND_OPP_PATH, which is not a directory." \
                'Correct it, or use --install-path=DIR.'
        normalize_path "$ASCEND_OPP_PATH"
        update_config=yes
    else
        exit_with_usage_error 'no installation prefix was given. Use --install-path=DIR,' \
            "or source CANN's set_env.sh, which sets ASCEND_OPP_PATH."
    fi
    prefix=$normalized_path
    vendors_directory=$prefix/vendors
    vendor_path=$vendors_directory/$vendor
}

check_architecture() {
    host_arch=$(uname -m)
    case $host_arch in
        arm64) host_arch=aarch64 ;;
        amd64) host_arch=x86_64 ;;
    esac
    if [ "$arch" != any ] && [ "$arch" != "$host_arch" ]; then
        exit_with_error "this package is for $arch CPUs, but this machine is $host_arch." \
            "Use the package that was built on $host_arch."
    fi
}

check_prefix() {
    case $prefix in
        *:*)
            exit_with_usage_error "$prefix contains a colon, which is the search path separator." \
                'Choose another directory.'
            ;;
    esac
    [ "$toolkit" = cpu ] || return 0
    for cann_marker in built-in version.info scene.info; do
        if [ -e "$prefix/$cann_marker" ]; then
            exit_with_error "this package was built with the cpu toolkit, but $prefix belongs to" \
                "a real CANN installation: it contains $cann_marker." \
                'Choose another --install-path, or build with --toolkit=cann.'
        fi
    done
}

# Checks both the given path and the path with its symlinks resolved.
warn_if_path_contains_dot_o() {
    for checked_path in "$vendor_path" "$(pwd -P)"; do
        case $checked_path in
            *.o*)
                log_warning "$checked_path contains \".o\". CANN truncates a kernel's path there" \
                    'to find its .json file, so it will not load these kernels.' \
                    'Install into another directory.'
                return
                ;;
        esac
    done
}

# Fails if the RECORD of a Python distribution lists the vendor directory. pip would later delete or
# overwrite the installed files through the symlink. RECORD paths are relative to site-packages.
check_pip_ownership() {
    parent_directory=$(pwd -P)
    relative_path=$vendor/
    while [ -n "$parent_directory" ]; do
        check_pip_records "$relative_path" "$parent_directory"/*.dist-info/RECORD
        check_pip_records "../../../$relative_path" \
            "$parent_directory"/lib/python*/*-packages/*.dist-info/RECORD
        relative_path=${parent_directory##*/}/$relative_path
        parent_directory=${parent_directory%/*}
    done
}

# Fails if any of the RECORD files $2... contains path $1.
check_pip_records() {
    if [ -f "$2" ] && record_path=$(grep -lsF -- "$@"); then
        reject_unless_forced "pip owns $vendor_path, according to $record_path" \
            'Upgrade the wheel with pip, choose another --install-path'
    fi
}

# Fails if the installed version has kernels for a SoC that this package lacks.
check_installed_socs() {
    removed_socs=
    tbe_directory=$vendor/op_impl/ai_core/tbe
    for soc_directory in \
        "$tbe_directory"/config/* "$tbe_directory"/kernel/* "$tbe_directory"/kernel/config/*; do
        soc=${soc_directory##*/}
        if [ ! -d "$soc_directory" ] || [ "$soc" = config ]; then
            continue
        fi
        case " $socs $removed_socs " in
            *" $soc "*) ;;
            *) removed_socs=${removed_socs:+$removed_socs }$soc ;;
        esac
    done
    if [ -n "$removed_socs" ]; then
        reject_unless_forced \
            "$vendor_path has kernels for $removed_socs, which this package would remove" \
            "It supports ${socs:-no SoC}. Build one package for all SoCs"
    fi
}

# Passes if the free space is unknown.
check_free_space() {
    df_output=$(df -Pk . 2>/dev/null) || return 0
    # The output ends with "FREE_KB  PERCENT% /MOUNT_POINT". It is parsed from there, because the
    # device name may contain spaces. A file system without usage counts has no percentage.
    case $df_output in
        *[0-9]'% /'*) ;;
        *) return 0 ;;
    esac
    through_percent=${df_output%%'% /'*}
    used_percent=${through_percent##*[!0-9]}
    through_padding=${through_percent%"$used_percent"}
    padding=${through_padding##*[0-9]}
    through_free_kb=${through_padding%"$padding"}
    free_kb=${through_free_kb##* }
    [ "$free_kb" -ge "$unpacked_kb" ] ||
        exit_with_error "not enough space in $vendors_directory:" \
            "$unpacked_kb kB are required and $free_kb kB are free."
}
