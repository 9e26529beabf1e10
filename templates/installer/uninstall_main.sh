# The command line of scripts/uninstall.sh.

# Sets $vendor, $vendors_directory, $vendor_path and $package_name from this script's resolved path:
# VENDORS_DIRECTORY/.cannpkg-NAME/ID/NAME/scripts/uninstall.sh.
locate_installation() {
    script_path=$(readlink -f -- "$0")
    vendor_tree=${script_path%/scripts/*}
    vendor=${vendor_tree##*/}
    vendors_directory=${vendor_tree%/.cannpkg-"$vendor"/*/"$vendor"}
    if [ "$vendors_directory" = "$vendor_tree" ]; then
        exit_with_error "$vendor_tree was not installed by a cannpkg installer." \
            'Uninstall it with pip if it came from a wheel, or else delete it.'
    fi
    vendor_path=$vendors_directory/$vendor
    read -r package_sha256 package_name _ <"$vendor_tree/../.package"
    [ "$package_sha256" != - ] || package_name=$(read_manifest_name "$vendor_tree")
}

main() {
    for option in "$@"; do
        case $option in
            -q | --quiet) quiet=yes ;;
            --force) force=yes ;;
            -h | --help)
                log_info "Usage: $0 [--quiet] [--force]" \
                    'Removes the package, and keeps the files that you added or edited.'
                exit
                ;;
            *) exit_with_usage_error "unknown option $option. See --help." ;;
        esac
    done
    locate_installation
    update_config=
    umask 027
    uninstall_package
}

main "$@"
