# The commands that read the package without installing it.

print_info() {
    printf '%-14s%s\n' \
        Package: "$label" \
        Description: "${description:--}" \
        Vendor: "$vendor" \
        SoCs: "${socs:--}" \
        CPU: "$arch" \
        Toolkit: "$toolkit${toolkit_version:+ $toolkit_version}" \
        Compression: "$compression" \
        Size: "$filesizes bytes after $skip lines of shell, $unpacked_kb kB unpacked" \
        SHA256: "$SHA"
}

check_package() {
    verify_archive
    log_info "$label: the SHA256 checksums are OK."
}

# As in makeself, `--tar tvf NAME` runs `tar tvf - NAME` on the payload.
run_tar() {
    [ $# -gt 0 ] || exit_with_usage_error '--tar needs arguments, as in --tar tvf.'
    require_commands tar "$compression"
    verify_archive
    tar_flags=$1
    shift
    decompress_bytes "$payload_offset" "$totalsize" | tar "$tar_flags" - "$@"
}

# Fails if extraction would overwrite vendor tree $1, unless that is an unmodified copy of a version
# of this package. A symlink there belongs to an installation or to the user.
check_extraction_target() {
    path_exists "$1" || return 0
    if is_real_directory "$1" && is_own_package_name "$(read_manifest_name "$1")"; then
        edited_paths=$(list_paths "$1" "$end_marker" | list_modified_paths "$1" "$1/cannpkg.json")
        [ "$edited_paths" != "$end_marker" ] || return 0
        summarize_edited_paths
    else
        edit_summary="files that $package_name did not extract"
    fi
    reject_unless_forced "$1 contains $edit_summary" 'Choose another directory'
}

extract_package() {
    require_commands tar "$compression"
    verify_archive
    # The ./ prefix stops mkdir and cd from parsing a leading "-" as an option.
    case $1 in
        /*) output_directory=$1 ;;
        *) output_directory=./$1 ;;
    esac
    check_extraction_target "$output_directory/$payload_root"
    mkdir -p "$output_directory" ||
        exit_with_error "cannot create $output_directory. Choose another directory."
    extract_part "$output_directory" "$payload_offset" "$totalsize" ||
        exit_with_error "could not extract into $output_directory. Check the free disk space."
    log_info "Extracted $label into $output_directory/$payload_root"
}
