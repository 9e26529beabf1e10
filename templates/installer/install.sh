# The install command, which also upgrades and downgrades.

# Sets $quoted to $1 in shell quoting: it's becomes 'it'\''s'.
quote_for_shell() {
    quoted=
    separator=
    remaining_text=$1\'
    while [ -n "$remaining_text" ]; do
        segment=${remaining_text%%\'*}
        remaining_text=${remaining_text#*\'}
        quoted="$quoted$separator'$segment'"
        separator="\\'"
    done
}

# Writes $vendor_path into both environment scripts of vendor tree $1, because dash and busybox do
# not give a sourced script its own path.
write_environment_scripts() {
    script_text=$(cat "$1/set_env.sh")
    placeholder="_cannpkg_home=''"
    text_before=${script_text%%"$placeholder"*}
    text_after=${script_text#*"$placeholder"}
    quote_for_shell "$vendor_path"
    for script_name in set_env.sh bin/set_env.bash; do
        printf '%s\n' "${text_before}_cannpkg_home=$quoted$text_after" >"$1/$script_name"
    done
}

# Sets the rollback target of $new_version to $current_version. If both have the same payload, the
# existing rollback target is kept instead.
link_previous_version() {
    [ -s "$current_version/.package" ] || return 0
    read -r current_sha256 _ <"$current_version/.package"
    if [ "$current_sha256" != "$SHA" ]; then
        ln -s "../${current_version##*/}" "$new_version/.previous"
    elif [ -L "$current_version/.previous" ]; then
        cp -P "$current_version/.previous" "$new_version/.previous"
    fi
}

# Adds the vendor to config.ini. Requires a preceding stage_config.
register_vendor() {
    : >"$store_directory/listed"
    commit_config ||
        exit_with_error "installed, but could not add $vendor to $vendors_directory/config.ini."
    if [ -n "$install_for_all" ]; then
        chmod a+r config.ini || log_warning "other users cannot read $vendors_directory/config.ini."
    fi
}

# Warns if $current_version, which is now the rollback target, contains changes.
report_previous_edits() {
    find_edited_paths "$current_version"
    [ "$edited_paths" = "$end_marker" ] ||
        log_warning "$edit_summary are no longer active, and remain available to --rollback in" \
            "$vendors_directory/$current_version/$vendor"
}

install_package() {
    require_commands tar "$compression"
    check_architecture
    check_prefix
    open_store
    find_installed_name
    if [ -d "$vendor" ]; then
        check_pip_ownership
        [ -z "$installed_name" ] || check_installed_name 'Choose another --install-path'
        check_installed_socs
    fi
    [ -n "$skip_space_check" ] || check_free_space
    warn_if_path_contains_dot_o

    # Stage the new version. A failure here leaves the installation unchanged.
    create_version_directory
    extract_and_verify_payload "$new_version"
    write_environment_scripts "$new_version/$vendor"
    if is_real_directory "$vendor"; then
        import_legacy_installation
    fi
    if [ -n "$current_version" ]; then
        find_user_files "$current_version"
        copy_user_files "$new_version"
        check_installed_operators
        link_previous_version
    fi
    if [ -n "$update_config" ]; then
        stage_config "$vendor" ||
            exit_with_error "cannot edit $vendors_directory/config.ini, so nothing was changed."
    fi
    printf '%s %s\n' "$SHA" "$label" >"$new_version/.package"
    prepare_activation "$new_version"

    # Commit the staged changes.
    if is_real_directory "$vendor"; then
        remove_legacy_installation
    fi
    activate_version
    if [ -n "$update_config" ]; then
        register_vendor
    fi
    flush_activation
    quote_for_shell "$vendor_path/set_env.sh"
    log_info "Installed $label in $vendor_path" "To use it: source $quoted"
    if [ -n "$current_version" ] && [ -s "$current_version/.package" ] &&
        is_version_in_use "$current_version"; then
        # Both commands compute the checksums of a version, so they run in parallel.
        report_previous_edits &
        remove_unused_versions
    fi
}
