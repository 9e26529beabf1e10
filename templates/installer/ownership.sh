# Checks that the installed vendor tree belongs to this package.

# Prints name $1 as Python packaging normalizes it: My_Ops and my-ops are the same package.
normalize_package_name() {
    printf '%s\n' "$1" | tr -s '[:upper:]_.-' '[:lower:]___'
}

# Prints the package name in the manifest of vendor tree $1, or nothing if it has no manifest.
read_manifest_name() {
    sed -n 's/^  "name": "\(.*\)",$/\1/p' "$1/cannpkg.json" 2>/dev/null || :
}

is_own_package_name() {
    [ "$1" = "$package_name" ] ||
        [ "$(normalize_package_name "$1")" = "$(normalize_package_name "$package_name")" ]
}

# Sets $installed_name to the name of the installed package, or to $package_name if there is none.
# It is empty for a tree from CANN's installer, which records no name.
find_installed_name() {
    installed_name=$package_name
    installed_sha256=
    if [ -n "$current_version" ] && [ -s "$current_version/.package" ]; then
        read -r installed_sha256 installed_name _ <"$current_version/.package"
    fi
    if [ "$installed_sha256" = - ] || is_real_directory "$vendor"; then
        installed_name=$(read_manifest_name "$vendor")
    fi
}

# Requires a preceding find_installed_name. $1 is the advice for the error message.
check_installed_name() {
    is_own_package_name "$installed_name" || reject_unless_forced \
        "$vendor_path belongs to ${installed_name:-another installer}, not to $package_name" "$1"
}
