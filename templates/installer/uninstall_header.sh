#!/bin/sh
# Removes the package that this script was installed with, and keeps the files that you changed.
