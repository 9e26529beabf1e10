# Shell settings, logging and file system helpers.
#
# POSIX sh has no local variables, and a command substitution starts a process. Functions therefore
# return values in global variables, which their comments name. A flag is "yes" or empty.

# zsh follows POSIX only when it is invoked as sh.
if [ -n "${ZSH_VERSION:-}" ] && [ "$(emulate)" != sh ]; then
    exec sh "$0" "$@"
fi
set -eu
# Treat file names as bytes, and ignore the caller's settings for cd, gzip, tar and grep.
LC_ALL=C
export LC_ALL
unset CDPATH GZIP TAR_OPTIONS GREP_OPTIONS
quiet=
force=

# Prints each argument on its own line. A write error must not abort an installation.
log_info() {
    [ -n "$quiet" ] || printf '%s\n' "$@" || :
}

log_warning() {
    printf '%s: warning: %s\n' "${0##*/}" "$*" >&2 || :
}

log_error() {
    printf '%s: error: %s\n' "${0##*/}" "$*" >&2
}

exit_with_error() {
    log_error "$@"
    exit 1
}

exit_with_usage_error() {
    log_error "$@"
    exit 2
}

# Exits with problem $1 and advice $2. With --force, prints the problem as a warning instead.
reject_unless_forced() {
    [ -n "$force" ] || exit_with_error "$1. $2, or use --force."
    log_warning "$1. Continuing because of --force."
}

require_commands() {
    for command_name in "$@"; do
        command -v "$command_name" >/dev/null ||
            exit_with_error "this installer needs $command_name, which is not on PATH. Install it."
    done
}

# Prints the first eight lines of $1 on one line, without a leading "./".
format_list() {
    printf '%s' "$1" | sed -e 's|^\./||' -e '9s/.*/and more/' -e '10,$d' -e '$!s/$/,/' |
        tr '\n' ' ' | sed 's/,* $//'
}

# Unlike `test -e`, succeeds for a dangling symlink.
path_exists() {
    [ -e "$1" ] || [ -L "$1" ]
}

# Unlike `test -d`, fails for a symlink to a directory.
is_real_directory() {
    [ -d "$1" ] && [ ! -L "$1" ]
}

# CANN's installer creates directories without write permission for their owner.
make_directories_writable() {
    find "$1" -type d ! -perm -700 -exec chmod u+rwx {} \;
}

remove_tree() {
    rm -rf "$1" 2>/dev/null || { make_directories_writable "$1" && rm -rf "$1"; }
}

# Copies $1 to $2 with hard links, or by content if linking fails, as for another user's files.
link_or_copy_tree() {
    cp -al "$1" "$2" 2>/dev/null || { remove_tree "$2" && cp -a "$1" "$2"; }
}

# Writes the file system that contains $1 to disk, and fails on an I/O error. If `sync -f` also
# fails for /dev/null, the option is unsupported, so all file systems are flushed instead.
flush_file_system() {
    sync -f "$1" 2>/dev/null || { ! sync -f /dev/null 2>/dev/null && sync; }
}
