# Replaces a legacy installation: a real directory at vendors/NAME, as CANN's installer creates.

# Copies the legacy installation into a new version directory, and sets $current_version to that.
# It has no file list, so every path that a package may contain is recorded as a package file.
import_legacy_installation() {
    current_version=$(mktemp -d "$store_directory/XXXXXX")
    link_or_copy_tree "$vendor" "$current_version/$vendor" ||
        exit_with_error "could not back up $vendor_path, so nothing was changed."
    make_directories_writable "$current_version/$vendor"
    list_paths "$current_version/$vendor" | sed -n -E \
        -e '\,^\./(framework|op_api|op_impl|op_proto|cpu|cxx_abi_[01])(/|$),p' \
        -e '\,^\./(bin|bin/set_env.bash|scripts|scripts/uninstall.sh)$,p' \
        -e '\,^\./(version.info|set_env.sh|cannpkg.json)$,p' >"$current_version/.files"
    # "-" replaces the payload checksum, and the rest is the label that --rollback prints.
    echo '- the files that another installer left' >"$current_version/.package"
    chmod '=rwx' "$current_version"
}

# A symlink cannot be renamed over a directory, so the directory is moved first. That is not atomic:
# on overlayfs, mv copies it and then deletes it file by file. If this process is killed before
# activate_version, the `restore` symlink makes the next run call restore_legacy_installation.
remove_legacy_installation() {
    ln -s "${current_version##*/}" "$store_directory/restore"
    : >"$current_version/.original"
    flush_file_system "$store_directory"
    make_directories_writable "$vendor"
    mv -T "$vendor" "$store_directory/replaced" ||
        exit_with_error "could not move $vendor_path into $vendors_directory/$store_directory."
}
