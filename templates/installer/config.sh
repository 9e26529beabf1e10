# Edits vendors/config.ini. CANN searches the vendors in the order of its load_priority line.

# Sets $trimmed to $1 without leading and trailing whitespace.
trim_whitespace() {
    leading_whitespace=${1%%[![:space:]]*}
    trimmed=${1#"$leading_whitespace"}
    trailing_whitespace=${trimmed##*[![:space:]]}
    trimmed=${trimmed%"$trailing_whitespace"}
}

is_priority_line() {
    trim_whitespace "$1"
    case $trimmed in
        load_priority=* | load_priority[[:space:]]*=*) return 0 ;;
        *) return 1 ;;
    esac
}

# Prints a load_priority line that lists $1, unless that is empty, followed by every name in the
# comma-separated list $2 except $vendor.
print_priority_line() {
    priority_list=$1
    remaining_names=$2,
    while [ -n "$remaining_names" ]; do
        trim_whitespace "${remaining_names%%,*}"
        remaining_names=${remaining_names#*,}
        if [ -n "$trimmed" ] && [ "$trimmed" != "$vendor" ]; then
            priority_list=${priority_list:+$priority_list,}$trimmed
        fi
    done
    printf 'load_priority=%s\n' "$priority_list"
}

# Copies a config.ini from stdin to stdout, and rewrites its first load_priority line.
# $1 is $vendor to list the vendor first, or empty to remove it.
rewrite_config() {
    has_priority_line=
    # Windows editors add a byte order mark, which stops CANN from recognizing the line.
    byte_order_mark=$(printf '\357\273\277')
    while IFS= read -r line || [ -n "$line" ]; do
        line=${line#"$byte_order_mark"}
        if [ -z "$has_priority_line" ] && is_priority_line "$line"; then
            has_priority_line=yes
            print_priority_line "$1" "${line#*=}" || return
        else
            printf '%s\n' "$line" || return
        fi
    done
    if [ -z "$has_priority_line" ] && [ -n "$1" ]; then
        print_priority_line "$1" ''
    fi
}

# Writes the new config.ini to $staged_config, with the existing file's owner and mode.
# $1 is as for rewrite_config. Fails if commit_config would lack write permission.
stage_config() {
    staged_config=$store_directory/config
    can_rename_config=yes
    if [ ! -e config.ini ]; then
        rewrite_config "$1" </dev/null >"$staged_config"
        return
    fi
    config_mode=$(stat -L -c %a config.ini) || return
    config_owner=$(stat -L -c %u:%g config.ini) || return
    rm -f "$staged_config" || return
    rewrite_config "$1" <config.ini >"$staged_config" || return
    chmod "$config_mode" "$staged_config" || return
    if [ -L config.ini ] || ! chown "$config_owner" "$staged_config" 2>/dev/null; then
        can_rename_config=
        [ -w config.ini ]
    fi
}

# Replaces config.ini atomically. A symlink, a mount point or another user's file is overwritten in
# place instead.
commit_config() {
    if [ -z "$can_rename_config" ] || ! mv -f "$staged_config" config.ini 2>/dev/null; then
        cat "$staged_config" >config.ini && flush_file_system config.ini
    fi
}
