# The --rollback command.

# Removes the user files from $previous_version, where they are a snapshot from the upgrade.
remove_outdated_user_files() {
    edited_paths=$(list_uncopied_user_files "$previous_version")
    summarize_edited_paths
    save_edited_paths "$previous_version" ||
        exit_with_error "could not save your files in $vendors_directory/$previous_version."
    find_user_files "$previous_version" "$current_version"
    printf '%s' "$user_files" | while IFS= read -r encoded_path; do
        decode_path "$encoded_path"
        if path_exists "$previous_version/$vendor/$decoded_path"; then
            remove_tree "$previous_version/$vendor/$decoded_path"
        fi
    done
}

roll_back_package() {
    [ -d "$vendors_directory" ] || exit_with_error "$vendor is not installed in $vendors_directory."
    open_store
    if [ -z "$current_version" ] || [ ! -d "$current_version/.previous/$vendor" ]; then
        exit_with_error "$vendor_path has no previous version to roll back to."
    fi
    find_installed_name
    check_installed_name 'Use its installer'
    previous_link_target=$(readlink "$current_version/.previous")
    previous_version=$store_directory/${previous_link_target##*/}
    set_umask_from_directory "$previous_version"

    remove_outdated_user_files
    find_user_files "$current_version"
    copy_user_files "$previous_version"
    rm -f "$previous_version/.previous"
    prepare_activation "$previous_version"
    find_removed_operators "$previous_version"
    activate_version
    flush_activation
    read -r _ previous_label <"$previous_version/.package"
    log_info "Rolled back $vendor_path to $previous_label"
    [ -z "$removed_operators" ] ||
        log_warning "the rollback removed these operators: $(format_list "$removed_operators")"
}
