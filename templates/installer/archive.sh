# Verifies and extracts this file's payload.

exit_with_corrupt_archive() {
    exit_with_error "this file is corrupt or truncated: $1. Download it again."
}

exit_with_corrupt_payload() {
    exit_with_corrupt_archive "the payload's SHA256 differs from the expected $SHA"
}

# Prints $2 bytes of this file, starting at offset $1. The first dd only seeks.
read_bytes() {
    {
        dd bs=1 skip="$1" count=0 &&
            dd bs=65536 count=$(($2 / 65536)) &&
            head -c $(($2 % 65536))
    } <"$archive_path" 2>/dev/null
}

# Sets $archive_path and $payload_offset, and verifies the script's checksum. The offset is computed
# from the file size, so this also detects truncation and appended data.
open_archive() {
    require_commands sha256sum
    case $0 in
        /*) archive_path=$0 ;;
        *) archive_path=$PWD/$0 ;;
    esac
    [ -f "$archive_path" ] ||
        exit_with_error 'this installer cannot be read from a pipe. Save it, and run the file.'
    archive_size=$(wc -c <"$archive_path")
    payload_offset=$((archive_size - totalsize))
    [ "$payload_offset" -gt 0 ] ||
        exit_with_corrupt_archive "it has $archive_size bytes, but its payload has $totalsize"
    # Line 4 holds the expected checksum, so it is excluded.
    script_checksum=$(head -c "$payload_offset" <"$archive_path" | sed 4d | sha256sum)
    [ "$script_checksum" = "$header_sha256  -" ] ||
        exit_with_corrupt_archive "the script's SHA256 differs from the expected $header_sha256"
}

is_payload_intact() {
    payload_checksum=$(
        { dd bs=1 skip="$payload_offset" count=0 2>/dev/null && sha256sum; } <"$archive_path"
    )
    [ "$payload_checksum" = "$SHA  -" ]
}

verify_archive() {
    open_archive
    is_payload_intact || exit_with_corrupt_payload
}

# Decompresses the $2 bytes at offset $1 to stdout.
decompress_bytes() {
    read_bytes "$1" "$2" | "$compression" -dc
}

# Extracts the $3 bytes at offset $2 into directory $1. The files get the current user as their
# owner, the current time as their mtime, and modes that follow the umask.
extract_part() (
    # Larger records make GNU tar faster. busybox tar has no such option, and ignores the variable.
    cd "$1" && decompress_bytes "$2" "$3" | TAR_OPTIONS=-b128 tar -xmof - --no-same-permissions
)

# Most builds of zstd also decompress gzip, faster than gzip does. For a payload of several parts,
# sets $compression to zstd if it can decompress the first part, which is small.
select_decompressor() {
    if [ "$part_sizes" != "$totalsize" ] && command -v zstd >/dev/null &&
        read_bytes "$payload_offset" "${part_sizes%% *}" | zstd -t 2>/dev/null; then
        compression=zstd
    fi
}

# Extracts into directory $1 the first part, which creates the directories, and then the other
# parts in parallel.
extract_all_parts() {
    select_decompressor
    part_offset=$payload_offset
    worker_pids=
    for part_size in $part_sizes; do
        if [ "$part_offset" -eq "$payload_offset" ]; then
            extract_part "$1" "$part_offset" "$part_size" || return
        else
            extract_part "$1" "$part_offset" "$part_size" &
            worker_pids="$worker_pids $!"
        fi
        part_offset=$((part_offset + part_size))
    done
    extraction_status=0
    for worker_pid in $worker_pids; do
        wait "$worker_pid" || extraction_status=1
    done
    return "$extraction_status"
}

# Extracts the vendor tree into version directory $1, and writes its .files and .manifest. tar
# succeeds on a stream that is truncated between two members, so the paths are also counted.
populate_version_directory() {
    mkdir "$1/.new" &&
        extract_all_parts "$1/.new" &&
        mv "$1/.new/$payload_root" "$1/" &&
        rm -r "$1/.new" &&
        cp "$1/$vendor/cannpkg.json" "$1/.manifest" &&
        list_paths "$1/$vendor" >"$1/.files" &&
        [ "$(wc -l <"$1/.files")" -eq "$path_count" ]
}

# Populates version directory $1 while a background process verifies the payload's checksum.
extract_and_verify_payload() {
    is_payload_intact &
    checksum_pid=$!
    is_extracted=yes
    extraction_errors=$(populate_version_directory "$1" 2>&1) || is_extracted=
    wait "$checksum_pid" || exit_with_corrupt_payload
    if [ -z "$is_extracted" ]; then
        [ -z "$extraction_errors" ] || printf '%s\n' "$extraction_errors" | head -n 3 >&2
        exit_with_error "could not extract into $vendors_directory, so nothing was changed." \
            'Check the free disk space.'
    fi
}
