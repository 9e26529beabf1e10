#!/bin/sh
# Builds the .run installer alone.
exec "$(dirname "$0")/../build.sh" --only=run "$@"
