print_help() {
    printf '%s\n' "$label${description:+: $description}" "
Usage: sh ${0##*/} [OPTIONS]

With no options, installs into \$ASCEND_OPP_PATH/vendors/$vendor and lists it first in config.ini.

  --install-path=DIR   Use DIR/vendors/$vendor, and do not modify config.ini
  --install-for-all    Make the files readable by all users
  --force              Allow replacing another package, or removing operators or SoCs
  --nodiskspace        Skip the check for free disk space
  --rollback           Restore the previous version
  --uninstall          Remove the package, and keep the files that you added or edited
  -q, --quiet          Print only warnings and errors

These options never install:

  -h, --help           Print this help
  --version, --info    Print the version, or all package metadata
  --list               List the files
  --check, --noexec    Verify the checksums
  --extract=DIR        Extract into DIR; also --target DIR
  --keep               Extract into ./$targetdir
  --tar ARGS...        Run tar on the payload, as in --tar tvf

Accepted for compatibility: --install --full --upgrade --nox11 --accept --noprogress --nochown

Example: sh ${0##*/} --install-path=\"\$HOME/ops\""
}
