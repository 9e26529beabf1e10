# The --uninstall command, which is also scripts/uninstall.sh.

# Removes the vendor from config.ini, if the prefix is ASCEND_OPP_PATH or an installer added it.
unregister_vendor() {
    [ -f config.ini ] || return 0
    [ -n "$update_config" ] || [ -e "$store_directory/listed" ] || return 0
    stage_config '' && flush_file_system "$store_directory" || return
    # CANN's installer fails to add a vendor to an empty list, so remove a file with nothing else.
    if [ "$(cat "$staged_config")" = load_priority= ] && [ ! -L config.ini ]; then
        rm -f config.ini
    else
        commit_config
    fi
}

# Prepares a version directory that contains only $user_files.
stage_user_files() {
    set_umask_from_directory "$current_version"
    create_version_directory
    mkdir "$new_version/$vendor"
    copy_user_files "$new_version"
    prepare_activation "$new_version"
}

# Points the vendor's symlink at the user files, or removes it if there are none.
uninstall_package() {
    result_message="$vendor is not installed in $vendors_directory"
    if [ ! -d "$vendors_directory" ]; then
        log_info "$result_message"
        return
    fi
    open_store
    if is_real_directory "$vendor"; then
        exit_with_error "another installer created $vendor_path." \
            "Use that installer's scripts/uninstall.sh."
    fi
    find_installed_name
    check_installed_name 'Use its installer'
    user_files=
    if [ -n "$current_version" ]; then
        find_user_files "$current_version"
        if [ -f "$current_version/.package" ]; then
            result_message="Removed $vendor from $vendors_directory"
        fi
    fi
    if [ -n "$user_files" ]; then
        stage_user_files
    fi

    is_unregistered=yes
    unregister_vendor 2>/dev/null || is_unregistered=
    if [ -n "$user_files" ]; then
        activate_version
    else
        rm -f "./$vendor"
    fi
    flush_activation
    rm -f "$store_directory"/*/.original
    remove_unused_versions
    # On a full disk, writing config.ini succeeds only after the versions are removed.
    if [ -z "$is_unregistered" ]; then
        unregister_vendor ||
            exit_with_error "removed the files, but could not edit $vendors_directory/config.ini."
        flush_activation
    fi
    rm -f "$store_directory/listed"
    log_info "$result_message"
    if [ -n "$user_files" ]; then
        log_info "The files that you added remain in $vendor_path/"
    fi
}
