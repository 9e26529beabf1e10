# The version store. Each installed version has its own directory, and one atomic rename of the
# vendor's symlink activates it. In the vendors directory:
#
#     NAME -> .cannpkg-NAME/ID/NAME
#     .cannpkg-NAME/ID/.files       the package's paths; every other path is a user file
#     .cannpkg-NAME/ID/.manifest    a copy of cannpkg.json, which the user might edit in the tree
#     .cannpkg-NAME/ID/.copied      the user files that were copied to the version's successor
#     .cannpkg-NAME/ID/.package     the payload's checksum and the package's label
#     .cannpkg-NAME/ID/.previous    a symlink to the version that --rollback restores
#     .cannpkg-NAME/ID/.original    marks a copy of a legacy installation, kept until --uninstall
#     .cannpkg-NAME/.edits/ID/      the user's changes to a version that was removed
#     .cannpkg-NAME/restore         a symlink to that copy, while the original is being replaced
#     .cannpkg-NAME/listed          marks that an installer added NAME to config.ini
#
# Every run removes the unreferenced entries, so a killed run needs no other recovery.
#
# $store_directory, $current_version, $new_version and $previous_version are paths relative to
# $vendors_directory, the working directory. $vendor_path is the absolute path of the symlink.

topmost_created_directory=

# Changes to $vendors_directory. If it must be created, sets $topmost_created_directory.
enter_vendors_directory() {
    if [ ! -d "$vendors_directory" ]; then
        topmost_created_directory=$vendors_directory
        until path_exists "${topmost_created_directory%/*}/"; do
            topmost_created_directory=${topmost_created_directory%/*}
        done
        mkdir -p "$vendors_directory" ||
            exit_with_error "cannot create $vendors_directory. Choose another --install-path."
    fi
    cd "$vendors_directory" ||
        exit_with_error "cannot access $vendors_directory. Run this as its owner."
}

# Removes the directories that enter_vendors_directory created, if they are empty.
remove_created_directories() {
    [ -n "$topmost_created_directory" ] || return 0
    created_directory=$vendors_directory
    rmdir "$created_directory" 2>/dev/null
    until [ "$created_directory" = "$topmost_created_directory" ]; do
        created_directory=${created_directory%/*}
        rmdir "$created_directory" 2>/dev/null
    done
}

# Sets $current_version to the active version directory, or to empty if there is none.
find_current_version() {
    current_version=
    if [ -L "$vendor" ]; then
        link_target=$(readlink "./$vendor")
        case $link_target in
            "$store_directory"/*/"$vendor") ;;
            *)
                exit_with_error "$vendor_path is a symlink to $link_target," \
                    'which no cannpkg installer created. Move or remove it.'
                ;;
        esac
        if [ -d "$link_target" ]; then
            current_version=${link_target%/*}
        fi
    elif [ -e "$vendor" ] && [ ! -d "$vendor" ]; then
        exit_with_error "$vendor_path is a file, not a directory. Move or remove it."
    fi
}

# Locks $vendors_directory, sets $current_version, and recovers from a killed run.
open_store() {
    require_commands find grep sha256sum sync
    store_directory=.cannpkg-$vendor
    trap close_store EXIT
    # Some shells skip the EXIT trap when a signal terminates them.
    trap 'exit 129' HUP
    trap 'exit 130' INT
    trap 'exit 141' PIPE
    trap 'exit 143' TERM
    enter_vendors_directory
    acquire_lock
    find_current_version
    if [ -d "$store_directory" ]; then
        remove_unused_versions
    else
        mkdir "$store_directory"
    fi
    [ -w "$store_directory" ] ||
        exit_with_error "another user installed $vendor_path. Run this as that user."
}

# The EXIT trap. Waits for the background processes, cleans up and releases the lock.
close_store() {
    exit_status=$?
    trap '' HUP INT PIPE TERM
    set +e
    wait
    if [ -n "$is_locked" ]; then
        remove_unused_versions
        [ -L "$vendor" ] || rmdir "$store_directory" 2>/dev/null
    fi
    release_lock
    if [ "$exit_status" -ne 0 ]; then
        remove_created_directories
    fi
    exit "$exit_status"
}

# Removes unreferenced versions and temporary files, after restoring a legacy installation whose
# replacement was interrupted.
remove_unused_versions() {
    if [ -L "$store_directory/restore" ]; then
        restore_legacy_installation
    fi
    for store_entry in "$store_directory"/*; do
        case ${store_entry##*/} in listed | restore) continue ;; esac
        if path_exists "$store_entry" && ! is_version_in_use "$store_entry"; then
            if ! save_version_edits "$store_entry"; then
                log_warning "could not save your changes," \
                    "so $vendors_directory/$store_entry is kept."
            elif ! remove_tree "$store_entry" 2>/dev/null && path_exists "$store_entry"; then
                log_warning "could not remove $vendors_directory/$store_entry, which is unused."
            fi
        fi
    done
}

# Succeeds if version directory $1 is the rollback target, a copy of a legacy installation, or the
# target of any symlink in the vendors directory: users rename the vendor's symlink as a backup.
is_version_in_use() {
    for reference in ./* "$vendor/../.previous/$vendor"; do
        # shellcheck disable=SC3013 # Every supported shell has -ef, which POSIX added in 2024.
        if [ "$reference" -ef "$1/$vendor" ]; then
            return 0
        fi
    done
    [ -e "$1/.original" ]
}

# Copies the legacy installation's missing paths back from the store, unless the vendor's symlink
# has already replaced it.
restore_legacy_installation() {
    if [ ! -L "$vendor" ]; then
        if [ -d "$vendor" ]; then
            make_directories_writable "$vendor"
        fi
        list_paths "$store_directory/restore/$vendor" | while IFS= read -r encoded_path; do
            decode_path "$encoded_path"
            restored_path=$vendor${decoded_path#.}
            if ! path_exists "$restored_path"; then
                link_or_copy_tree "$store_directory/restore/$restored_path" "$restored_path" || exit
            fi
        done || exit_with_error "could not restore $vendor_path." \
            'Free some disk space and run this again.'
        rm -f "$store_directory/restore/.original"
    fi
    rm -f "$store_directory/restore"
}

# Sets $new_version to a new version directory. Its mode is 700 until prepare_activation.
create_version_directory() {
    new_version=$(mktemp -d "$store_directory/XXXXXX") ||
        exit_with_error "cannot write to $vendors_directory. Check the free disk space."
}

# Sets the umask that version directory $1 was installed with: 022 if all users can read it.
set_umask_from_directory() {
    case $(stat -c %a "$1") in
        *5) umask 022 ;;
        *) umask 027 ;;
    esac
}

# Runs the steps of activating version directory $1 that can fail, so that only a rename remains.
prepare_activation() {
    # A symbolic mode without u, g, o or a is masked by the umask.
    chmod '=rwx' "$1" "$store_directory"
    ln -s "$1/$vendor" "$store_directory/next"
    record_copied_user_files
    flush_file_system "$store_directory" ||
        exit_with_error "could not flush $vendors_directory to disk, so nothing was changed."
}

activate_version() {
    mv -T "$store_directory/next" "$vendor"
}

# Writes the renames of the symlink and config.ini to disk, before the old version is removed.
flush_activation() {
    sync . 2>/dev/null || flush_file_system "$store_directory" ||
        log_warning "could not flush $vendors_directory to disk."
}
