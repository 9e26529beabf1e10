# Serializes the installers that modify one vendors directory.
#
# The lock is a symlink whose target identifies the owning process, because busybox may lack flock.
# Where flock exists, it is acquired too: unlike a process ID, it is valid across containers.

lock_path=.cannpkg.lock
is_locked=
added_write_permission=

# Sets $process_identity to "PID-STARTTIME" for process ID $1, which is unique even if the ID is
# reused. It is "PID" where /proc is not mounted, and empty if the process has exited.
get_process_identity() {
    process_id=$1
    process_identity=
    if [ ! -d /proc/self ]; then
        if kill -0 "$process_id" 2>/dev/null; then
            process_identity=$process_id
        fi
    elif read -r process_stat 2>/dev/null <"/proc/$process_id/stat"; then
        # shellcheck disable=SC2086 # Split the fields that follow the command name.
        set -- ${process_stat##*) }
        process_state=$1
        process_start_time=${20}
        if [ "$process_state" != Z ]; then
            process_identity=$process_id-$process_start_time
        fi
    fi
}

# Makes one attempt to create symlink $1 with target $lock_owner.
#
# If the existing owner has exited, the lock is stale. Replacing it requires a second lock,
# "$1-OWNER". Without that, two installers could each replace the lock that the other just acquired.
try_acquire_lock() {
    if ln -sn "$lock_owner" "$1" 2>/dev/null; then
        return 0
    fi
    existing_owner=$(readlink "$1") || return 1
    get_process_identity "${existing_owner%%-*}"
    if [ "$process_identity" = "$existing_owner" ] && [ "$existing_owner" != "$lock_owner" ]; then
        return 1
    fi
    # The recursive call overwrites $existing_owner, so save it as $2.
    set -- "$1" "$existing_owner"
    try_acquire_lock "$1-$2" || return 1
    if [ "$(readlink "$1")" = "$2" ] && mv -T "$1-$2" "$1"; then
        return 0
    fi
    rm -f "$1-$2"
    return 1
}

# Makes the working directory writable until release_lock.
ensure_write_permission() {
    if [ ! -w . ] && chmod u+w . 2>/dev/null; then
        added_write_permission=yes
    fi
    [ -w . ] || exit_with_error "cannot write to $vendors_directory." \
        'Run this as its owner, or use --install-path=DIR.'
}

log_lock_wait() {
    log_info "Waiting for another installer in $vendors_directory" >&2
}

# Holds a flock on the working directory until exit. Errors are ignored, because some file systems
# do not support flock.
acquire_optional_flock() {
    if command -v flock >/dev/null && [ -r . ]; then
        exec 9<.
        if ! flock -n 9 2>/dev/null; then
            log_lock_wait
            flock 9 || :
        fi
    fi
}

acquire_lock() {
    acquire_optional_flock
    get_process_identity $$
    lock_owner=${process_identity:-$$}
    attempt_count=0
    error_count=0
    # Each attempt enters the directory again: an installer that fails removes it if it created it.
    until enter_vendors_directory && ensure_write_permission && try_acquire_lock "$lock_path"; do
        attempt_count=$((attempt_count + 1))
        if [ "$attempt_count" -eq 20 ]; then
            log_lock_wait
        fi
        # Repeated failures while no lock exists mean that symlinks cannot be created.
        if [ -L "$lock_path" ]; then
            error_count=0
        else
            error_count=$((error_count + 1))
        fi
        [ "$error_count" -lt 10 ] ||
            exit_with_error "cannot create the symlink $vendors_directory/$lock_path." \
                'Check the free disk space.'
        # POSIX sleep accepts only whole seconds.
        sleep 0.05 2>/dev/null || sleep 1
    done
    is_locked=yes
    rm -f "$lock_path"-*
}

release_lock() {
    [ -z "$is_locked" ] || rm -f "$lock_path"
    [ -z "$added_write_permission" ] || chmod u-w .
}
