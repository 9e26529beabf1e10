# Compares the operators of two vendor trees.

# Prints "TYPE (SOC)" for each operator of vendor tree $1: the top-level keys of its ops-info files.
list_operators() {
    for info_path in "$1"/op_impl/*/tbe/config/*/*ops-info*.json "$1"/op_impl/cpu/config/*.json; do
        [ -f "$info_path" ] || continue
        info_directory=${info_path%/*}
        soc=${info_directory##*/}
        [ "$soc" != config ] || soc=AICPU
        depth=0
        # Escapes and string members are deleted first, because they may contain braces.
        # shellcheck disable=SC2013 # The loop is over tokens, not lines.
        for token in $(
            sed -e 's/\\.//g' -e 's/"[^"]*" *: *"[^"]*"//g' -e 's/[{}]/ & /g' "$info_path" |
                tr -c 'A-Za-z0-9_{}' ' '
        ); do
            case $token in
                '{') depth=$((depth + 1)) ;;
                '}') depth=$((depth - 1)) ;;
                *) [ "$depth" -ne 1 ] || printf '%s\n' "$token ($soc)" ;;
            esac
        done
    done
}

# Sets $installed_operators, and $removed_operators to those that version directory $1 lacks.
find_removed_operators() {
    installed_operators=$(list_operators "$vendor" | sort -u)
    removed_operators=
    [ -n "$installed_operators" ] || return 0
    removed_operators=$({
        printf '%s\n' "$installed_operators"
        list_operators "$1/$vendor" | sed p
    } | sort | uniq -u)
}

# Succeeds if this is a complete build of another version of the installed package. Such a version
# may have fewer operators on purpose.
is_version_change() {
    [ -z "$is_partial" ] && [ -s "$current_version/.package" ] &&
        read -r installed_sha256 _ installed_version <"$current_version/.package" &&
        [ "$installed_sha256" != - ] && [ "$installed_version" != "$package_version" ]
}

# A tree from CANN's installer has no package name. It counts as a version of this package if it has
# operators, and $new_version has all of them.
check_installed_operators() {
    find_removed_operators "$new_version"
    if [ -n "$removed_operators" ]; then
        problem="$vendor_path has operators that $label lacks: $(format_list "$removed_operators")"
        if is_version_change; then
            log_warning "$problem. They will be removed, and --rollback restores them."
        else
            reject_unless_forced "$problem" 'Build one package with all operators'
        fi
    elif [ -z "$installed_name$installed_operators" ]; then
        for package_directory in "$vendor"/op_* "$vendor/framework"; do
            if [ -d "$package_directory" ]; then
                check_installed_name 'Choose another --install-path'
                return
            fi
        done
    fi
}
