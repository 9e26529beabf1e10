"""Loads a built host library and reads the records that include/fake_cann.h registers in it."""

import ctypes
import os

from common import read_file, require_condition

_RecordCallback = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_char_p)


class HostLibrary:
    """The constructor raises OSError unless the library loads with every symbol resolved."""

    def __init__(self, invocation, path, expected_role):
        self.uses_cpu_runtime = False
        try:
            self.handle = ctypes.CDLL(path, os.RTLD_NOW)
        except OSError as error:
            if "undefined symbol" not in str(error) or b"cannpkg_registry" not in read_file(path):
                raise
            self.uses_cpu_runtime = True
            runtime_path = f"{invocation.root}/runtime/libnnopbase.so"
            if not os.path.exists(runtime_path):
                invocation.run_cpu_runtime_bridge()
            ctypes.CDLL(runtime_path, os.RTLD_GLOBAL)
            self.handle = ctypes.CDLL(path, os.RTLD_NOW)
        roles = set(self.read_records("role"))
        require_condition(
            roles <= {expected_role},
            f"{path} contains objects for the roles {sorted(roles)}, expected {expected_role}",
        )

    def read_records(self, kind, name_prefix=""):
        records = {}

        def add_record(name, text):
            records[name.decode()] = text.decode()

        if hasattr(self.handle, "FakeCannVisitRecords"):
            callback = _RecordCallback(add_record)
            self.handle.FakeCannVisitRecords(kind.encode(), name_prefix.encode(), callback)
        return records
