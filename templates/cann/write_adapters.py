"""Calls CANN's adapter generator as a function, because its command line fails from 8.5."""

import importlib
import inspect
import os
import sys


def print_error(error_type, error, _traceback):
    print(f"{error_type.__name__}: {error}", file=sys.stderr)


# The generator raises an exception for an invalid definition, such as one with a reserved name.
sys.excepthook = print_error

generator_path, ini_path, output_directory = sys.argv[1:]
sys.path.insert(0, os.path.dirname(generator_path))
write_scripts = importlib.import_module("ascendc_impl_build").write_scripts

# From 8.5 this parameter has a default that the generator cannot handle. 8.1 does not have it.
extra_arguments = {}
if "kernel_source_ini_file" in inspect.signature(write_scripts).parameters:
    extra_arguments["kernel_source_ini_file"] = ""
directories = {
    "impl_dir": "",
    "out_dir": output_directory,
    "auto_gen_dir": os.path.dirname(ini_path),
}
write_scripts(ini_path, {"batch": "", "iterate": ""}, directories, **extra_arguments)
