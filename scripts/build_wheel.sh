#!/bin/sh
# Builds the wheel alone.
exec "$(dirname "$0")/../build.sh" --only=wheel "$@"
