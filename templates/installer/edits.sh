# Detects the user's changes to a version directory, and saves them before it is removed.
#
# A package file is compared with the manifest by checksum, because a timestamp can be preserved.

# Prints twice the paths in vendor tree $1 whose checksum matches manifest $2. This fast path
# omits symlinks, the environment scripts and the names that JSON escapes.
print_verified_paths_twice() {
    sed -n -E 's|^    "([^\\]*)": "([0-9a-f]{64})",?$|\2  ./\1|p' "$2" |
        (cd "$1" && sha256sum -c -) | sed -n -e '/: OK$/!d' -e 's///p' -e p
}

# Prints the environment script on stdin without the path that the installer wrote into it.
strip_install_location() {
    sed -E -e '1h;1!H;$!d;x' -e "s/(\\n_cannpkg_home=)('[^']*'|\\\\')+/\\1''/"
}

# Succeeds if manifest $2 lists the checksum or the symlink target of path $3 in vendor tree $1.
is_path_unmodified() {
    if [ -L "$1/$3" ]; then
        actual_value=$(readlink "$1/$3")
    elif [ -f "$1/$3" ] && [ -r "$1/$3" ]; then
        case $3 in
            set_env.sh | bin/set_env.bash) actual_value=$(strip_install_location | sha256sum) ;;
            *) actual_value=$(sha256sum) ;;
        esac <"$1/$3"
        actual_value=${actual_value%% *}
    else
        return 1
    fi
    case $3 in
        cannpkg.json) [ "$actual_value  -" = "$(sha256sum <"$2")" ] ;;
        # JSON escapes these names, so only the value is compared.
        *[![:print:]]* | *[\"\\]*) grep -qF "\": \"$actual_value\"" "$2" ;;
        *) grep -qF "\"$3\": \"$actual_value\"" "$2" ;;
    esac
}

# Prints the files and symlinks on stdin that differ between vendor tree $1 and manifest $2.
# $end_marker is copied from stdin, so it is missing if a command failed.
list_modified_paths() {
    {
        cat
        print_verified_paths_twice "$1" "$2" 2>/dev/null
    } | list_unique_paths "$1/.." | while IFS= read -r encoded_path; do
        decode_path "$encoded_path"
        if [ "$encoded_path" != "$end_marker" ]; then
            if ! path_exists "$1/$decoded_path" || is_real_directory "$1/$decoded_path" ||
                is_path_unmodified "$1" "$2" "${decoded_path#./}"; then
                continue
            fi
        fi
        printf '%s\n' "$encoded_path"
    done
}

# Prints the user files of inactive version directory $1 that were added or modified after they were
# copied to its successor, followed by $end_marker. A process whose working directory is in the
# vendor tree still writes to the old version after an upgrade.
list_uncopied_user_files() {
    {
        list_paths "$1/$vendor" "$end_marker"
        print_package_paths_twice "$1"
        # shellcheck disable=SC2094 # The loop only reads the file and its timestamp.
        [ ! -f "$1/.copied" ] || while IFS= read -r encoded_path; do
            decode_path "$encoded_path"
            # shellcheck disable=SC3013 # Every supported shell has -nt, which POSIX added in 2024.
            [ "$1/$vendor/$decoded_path" -nt "$1/.copied" ] ||
                printf '%s\n' "$encoded_path" "$encoded_path"
        done <"$1/.copied"
    } | list_unique_paths "$1" | while IFS= read -r encoded_path; do
        decode_path "$encoded_path"
        user_path=$vendor/$decoded_path
        # shellcheck disable=SC3013 # The same applies to -ef.
        is_real_directory "$1/$user_path" || [ "$1/$user_path" -ef "$user_path" ] ||
            printf '%s\n' "$encoded_path"
    done
}

# Sets $edited_paths to the changes in inactive version directory $1, followed by $end_marker, and
# $edit_summary to their description. Without a manifest, any file may have been edited.
find_edited_paths() {
    manifest_path=$1/.manifest
    [ -f "$manifest_path" ] || manifest_path=$1/$vendor/cannpkg.json
    if [ -f "$manifest_path" ]; then
        edited_paths=$({ cat "$1/.files" && list_uncopied_user_files "$1"; } |
            list_modified_paths "$1/$vendor" "$manifest_path")
        summarize_edited_paths
    else
        edited_paths=$(list_paths "$1/$vendor" "$end_marker" | list_unique_paths "$1")
        edit_summary="the files of the previous $vendor"
    fi
}

summarize_edited_paths() {
    edit_summary="your changes to $(format_list "${edited_paths%"$end_marker"}")"
}

# Copies $edited_paths from version directory $1 into a new directory under .edits, which no command
# removes. Fails if that list is incomplete.
save_edited_paths() {
    case $edited_paths in
        "$end_marker") return 0 ;;
        *"$end_marker") ;;
        *) return 1 ;;
    esac
    mkdir -p "$store_directory/.edits" &&
        edits_directory=$(mktemp -d "$store_directory/.edits/XXXXXX") &&
        printf '%s' "${edited_paths%"$end_marker"}" |
        copy_listed_paths "$1/$vendor" "$edits_directory" &&
        flush_file_system "$store_directory" &&
        log_warning "$edit_summary were saved in $vendors_directory/$edits_directory"
}

# Saves the changes in store entry $1, which is about to be removed.
save_version_edits() {
    # An entry without this file was never active, or was already saved.
    [ -s "$1/.package" ] && [ -d "$1/$vendor" ] || return 0
    read -r package_sha256 _ <"$1/.package"
    # The copy of a legacy installation is redundant while the original exists.
    if [ "$package_sha256" != - ] || ! is_real_directory "$vendor"; then
        find_edited_paths "$1"
        save_edited_paths "$1" || return
    fi
    rm -f "$1/.package"
}
