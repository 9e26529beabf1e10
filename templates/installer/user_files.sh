# Preserves user files: the paths in a vendor tree that its package did not install.
#
# A path list has one path per line, starting with "./". A newline in a name is encoded as byte 2.

# Sorts after every path. A list that should end with it and does not is incomplete.
end_marker='~end'

# Prints the path list of directory $1, parents first. If $2 is given, it is printed as the last
# line, but only if the whole directory was readable.
list_paths() {
    (
        cd "$1" && find . -print0 || exit
        if [ $# -gt 1 ]; then
            printf '%s\0' "$2"
        fi
    ) | tr '\n\0' '\2\n'
}

# Sets $decoded_path to the path that line $1 of a path list encodes.
decode_path() {
    decoded_path=$1
    case $decoded_path in
        *[![:print:]]*)
            # The temporary slash stops command substitution from stripping trailing newlines.
            decoded_path=$(printf '%s/' "$decoded_path" | tr '\2' '\n')
            decoded_path=${decoded_path%/}
            ;;
    esac
}

# Prints the paths that occur exactly once on stdin, so repeating a path subtracts it. Sorting "/"
# as byte 1 puts a directory's contents directly after it. $1 is the directory for temporary files.
list_unique_paths() {
    tr / '\1' | TMPDIR=$1 sort | uniq -u | tr '\1' /
}

# Prints the .files list of each given version directory twice.
print_package_paths_twice() {
    for version_directory in "$@"; do
        if [ -f "$version_directory/.files" ]; then
            cat "$version_directory/.files" "$version_directory/.files"
        fi
    done
}

# Sets $user_files to the paths in version directory $1 that are in the .files list of none of the
# given version directories.
find_user_files() {
    user_files=$({
        list_paths "$1/$vendor" "$end_marker"
        echo .
        print_package_paths_twice "$@"
    } | list_unique_paths "$store_directory")
    case $user_files in
        *"$end_marker") user_files=${user_files%"$end_marker"} ;;
        *)
            exit_with_error "cannot read all of $vendor_path, so nothing was changed." \
                'Check its permissions.'
            ;;
    esac
}

# Succeeds if path $3 of tree $1 conflicts with tree $2: one of its parents is not a directory
# there, or the path itself exists. Two directories do not conflict, because they can be merged.
has_path_conflict() {
    parent_path=${3%/*}
    while [ "$parent_path" != . ]; do
        if path_exists "$2/$parent_path" && ! is_real_directory "$2/$parent_path"; then
            return 0
        fi
        parent_path=${parent_path%/*}
    done
    if is_real_directory "$2/$3" && is_real_directory "$1/$3"; then
        return 1
    fi
    path_exists "$2/$3"
}

# Copies the path list on stdin from tree $1 into tree $2. Conflicting paths go into a new
# user-files-XXXXXX directory in $2.
copy_listed_paths() {
    last_copied_path=/ # Matches no path in the list.
    conflict_directory=
    while IFS= read -r encoded_path; do
        # A directory is copied recursively, so skip its contents.
        case $encoded_path in "$last_copied_path"/*) continue ;; esac
        decode_path "$encoded_path"
        if has_path_conflict "$1" "$2" "$decoded_path"; then
            if [ -z "$conflict_directory" ]; then
                conflict_directory=$(mktemp -u "$2/user-files-XXXXXX") || return
            fi
            destination=$conflict_directory/$decoded_path
            log_warning "your ${decoded_path#./} conflicts with a path in the package," \
                "and was moved to $vendor_path/${conflict_directory##*/}."
        elif is_real_directory "$2/$decoded_path"; then
            continue
        else
            destination=$2/$decoded_path
        fi
        [ -d "${destination%/*}" ] || mkdir -p "${destination%/*}" || return
        link_or_copy_tree "$1/$decoded_path" "$destination" || return
        last_copied_path=$encoded_path
    done
}

# Copies $user_files from $current_version into version directory $1.
copy_user_files() {
    [ -n "$user_files" ] || return 0
    printf '%s' "$user_files" | copy_listed_paths "$current_version/$vendor" "$1/$vendor" ||
        exit_with_error "could not copy your files in $vendor_path, so nothing was changed."
}

# Without this list, the user files of $current_version are only saved once more when it is removed.
record_copied_user_files() {
    [ -z "$current_version" ] || printf '%s' "$user_files" >"$current_version/.copied" || :
}
