# The installer's command line.

set_action() {
    if [ -n "$action" ] && [ "$action" != "$1" ]; then
        exit_with_usage_error "--$action and --$1 cannot be used together."
    fi
    action=$1
}

# Sets $option_value to DIR from $1, which is --NAME=DIR. Shells do not expand ~ in that position.
parse_directory_option() {
    option_name=${1%%=*}
    option_value=${1#*=}
    case $option_value in
        '' | --*) exit_with_usage_error "$option_name needs a directory, as in $option_name=DIR." ;;
        \~ | \~/*) option_value=${HOME:?}${option_value#\~} ;;
    esac
}

# Sets the variables that it initializes, and $parsed_argument_count. The remaining arguments are
# for tar. An action modifies the installation, and a query only reads the package.
parse_options() {
    action=
    query=
    install_path=
    extract_directory=
    install_for_all=
    skip_space_check=
    argument_count=$#
    while [ $# -gt 0 ]; do
        option=$1
        shift
        # Normalize "--NAME DIR" to "--NAME=DIR".
        case $option in
            --install-path | --extract | --target)
                option=$option=${1:-}
                [ $# -eq 0 ] || shift
                ;;
        esac
        case $option in
            --install | --full | --upgrade) set_action install ;;
            --uninstall | --rollback) set_action "${option#--}" ;;
            --install-path=*)
                parse_directory_option "$option"
                install_path=$option_value
                ;;
            --install-for-all) install_for_all=yes ;;
            --force) force=yes ;;
            --nodiskspace) skip_space_check=yes ;;
            -q | --quiet) quiet=yes ;;
            -h | --help)
                query='help'
                break
                ;;
            --version | --info | --list) query=${option#--} ;;
            --check | --noexec) query=${query:-check} ;;
            --extract=* | --target=*)
                parse_directory_option "$option"
                extract_directory=$option_value
                ;;
            --keep) extract_directory=${extract_directory:-$targetdir} ;;
            --tar)
                query='tar'
                break
                ;;
            --nox11 | --accept | --noprogress | --nochown | --) ;;
            *) exit_with_usage_error "unknown option $option. See --help." ;;
        esac
    done
    parsed_argument_count=$((argument_count - $#))
}

run_action() {
    open_archive
    select_prefix
    if [ -n "$install_for_all" ]; then
        umask 022
    else
        umask 027
    fi
    case $action in
        uninstall) uninstall_package ;;
        rollback) roll_back_package ;;
        *) install_package ;;
    esac
}

main() {
    trap - EXIT
    parse_options "$@"
    shift "$parsed_argument_count"
    case $query in
        help) print_help ;;
        version) printf '%s\n' "$label" ;;
        info) print_info ;;
        list) run_tar tvf ;;
        tar) run_tar "$@" ;;
        *)
            # Extraction also verifies the checksums, so it takes precedence over --check.
            if [ -n "$extract_directory" ]; then
                extract_package "$extract_directory"
            elif [ "$query" = check ]; then
                check_package
            else
                run_action
            fi
            ;;
    esac
}

main "$@"
# The payload follows, and the shell must not parse it.
exit
