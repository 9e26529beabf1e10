"""Fake `opc` and `asc_opc`. The kernel is either a recorded one or a digest of all inputs."""

import hashlib
import json
import os
import re
import signal
import struct
import sys
import time

from common import (
    CompileError,
    Invocation,
    RejectedCallError,
    read_file,
    require_condition,
    write_file,
)
from device_code import hash_device_code
from generator import PACKAGE_BY_DRIVER
from host_library import HostLibrary

SOC_BY_CHIP = {
    "Ascend910B1": "ascend910b",
    "Ascend910_9391": "ascend910_93",
    "Ascend310P3": "ascend310p",
    "Ascend310B1": "ascend310b",
    "Ascend910A": "ascend910",
    "Ascend610Lite": "ascend610lite",
    "Ascend950PR_9599": "ascend950",
}
EXPECTED_MODES = {
    "impl_mode": "high_performance,optional",
    "simplified_key_mode": "0",
    "op_mode": "dynamic",
}
REQUIRED_OPTIONS = {"main_func", "input_param", "soc_version", "output", *EXPECTED_MODES}
RELOCATABLE_OPTION = "op_relocatable_kernel_binary"
ALLOWED_OPTIONS = {
    *REQUIRED_OPTIONS,
    RELOCATABLE_OPTION,
    "op_super_kernel_options",
    "tiling_key",
    "op_debug_config",
    "kernel-template-input",
}
EXPECTED_VARIABLES = {
    "TILINGKEY_PAR_COMPILE": "1",
    "ASCEND_GLOBAL_LOG_LEVEL": "3",
    "ASCEND_SLOG_PRINT_TO_STDOUT": "1",
}
TBE_DIRECTORY = "op_impl/ai_core/tbe"
TILING_LIBRARY = f"{TBE_DIRECTORY}/op_tiling/liboptiling.so"
OPERAND_KINDS = ("inputs", "outputs", "attrs")
ET_REL = 1
ET_EXEC = 2
EM_ASCEND = 0x1029


def main(root, driver):
    with Invocation(root, "opc") as invocation:
        try:
            require_condition(
                invocation.driver == driver, f"the driver is {driver}, expected {invocation.driver}"
            )
            return KernelCompilation(invocation).write_kernel()
        except RejectedCallError as error:
            print(f"fake opc: {error}")
            return 0  # The real drivers also exit with status 0 after an invalid argument.
        except CompileError as error:
            print(error)
            return 1 if driver == "asc_opc" else 0


class KernelCompilation:
    def __init__(self, invocation):
        self.invocation = invocation
        self.settings = invocation.settings
        invocation.check_environment()
        invocation.check_interpreter()
        self._parse_arguments()
        self._read_param_file()
        self._load_adapter()
        self.failure_mode = invocation.get_failure_mode(self.op_type)
        invocation.log_entry.update(
            op=self.op_type, name=self.kernel_name, soc=self.soc, flags=self.flags
        )

    def write_kernel(self):
        """Write the kernel's `.o` and `.json` files, and return the exit status."""
        failure_mode = self.failure_mode
        os.mkdir(f"kernel_meta_{self.kernel_name}")
        staged_vendor = os.environ.get("ASCEND_CUSTOM_OPP_PATH", "")
        self._check_staged_vendor(staged_vendor)
        tiling_fields = sorted(self._load_tiling_fields(staged_vendor).items())
        self._simulate_compile_time()
        if failure_mode == "kill":
            self.invocation.write_log_entry()
            os.kill(os.getpid(), signal.SIGKILL)
        if failure_mode == "import-error":
            raise CompileError("ModuleNotFoundError: No module named 'decorator'")
        if failure_mode == "compile-error":
            raise CompileError(f"{self.source}:1:1: error: injected compiler failure")
        if failure_mode == "no-tiling-key" and self.node["inputs"][0]["dtype"] == "float16":
            print("None of the given tiling keys are in the supported list")
            return 1

        if recorded_vendor := self.settings["recorded_vendor"]:
            binary, metadata = self._read_recorded_kernel(recorded_vendor)
        else:
            binary, metadata = self._generate_kernel(tiling_fields)
        if failure_mode == "wrong-name":
            metadata["binFileName"] = "Another"
        metadata_text = json.dumps(metadata, indent=4)
        if failure_mode == "truncate":
            binary = binary[: len(binary) // 2]
        if failure_mode == "truncate-json":
            metadata_text = metadata_text[:100]
        if failure_mode != "no-output":
            stem = f"{self.options['output']}/{self.kernel_name}"
            write_file(f"{stem}.o", binary)
            write_file(f"{stem}.json", metadata_text)
        return 1 if failure_mode == "fail" else 0

    def _parse_arguments(self):
        self.adapter_path, *arguments = sys.argv[1:]
        require_condition(
            all(argument.startswith("--") and "=" in argument for argument in arguments),
            f"malformed options {arguments}",
        )
        options = self.options = dict(argument[2:].split("=", 1) for argument in arguments)
        require_condition(len(options) == len(arguments), f"repeated option in {arguments}")
        require_condition(
            REQUIRED_OPTIONS <= options.keys() <= ALLOWED_OPTIONS,
            f"missing or unknown option in {list(options)}",
        )
        require_condition(
            EXPECTED_MODES.items() <= options.items(), f"expected the modes {EXPECTED_MODES}"
        )
        require_condition(
            EXPECTED_VARIABLES.items() <= os.environ.items(),
            f"expected the variables {EXPECTED_VARIABLES}",
        )
        chip = options["soc_version"]
        require_condition(chip in SOC_BY_CHIP, f"unknown chip {chip}")
        self.soc = SOC_BY_CHIP[chip]
        require_condition(not os.listdir("."), "the working directory is not empty")
        require_condition(not os.listdir(options["output"]), "the output directory is not empty")

    def _read_param_file(self):
        path = self.options["input_param"]
        param = json.loads(read_file(path))
        self.op_type = param["op_type"]
        (self.node,) = param["op_list"]
        self.kernel_name = self.node["bin_filename"]
        self.node["bin_filename"] = ""  # The name contains a digest of the rest of the file.
        digest = hashlib.md5(json.dumps(param, indent=2).encode()).hexdigest()
        suffix = {None: "", "true": "_relocatable"}.get(self.options.get(RELOCATABLE_OPTION))
        expected_name = f"{self.op_type}_{digest}{suffix}"
        require_condition(
            self.kernel_name == expected_name,
            f"bin_filename is {self.kernel_name}, expected {expected_name}",
        )
        require_condition(
            path.endswith(f"/{expected_name}_param.json"), f"{path} is not named after the kernel"
        )

    def _load_adapter(self):
        path = self.adapter_path
        require_condition(
            path.endswith(f"/{self.op_type}.py"), f"{path} is not named {self.op_type}.py"
        )
        adapter = {"__file__": path}
        exec(read_file(path), adapter)
        require_condition(
            adapter["PACKAGE"] == PACKAGE_BY_DRIVER[self.invocation.driver],
            f"{path} is for another driver",
        )
        require_condition(adapter["OP_TYPE"] == self.op_type, f"{path} is for another operator")
        self.section = adapter["SECTION"]
        entry = self.options["main_func"]
        require_condition(
            entry == self.section["opInterface.value"], f"main_func {entry} is not the opInterface"
        )
        self.source, self.flags = adapter[entry](self.soc)
        require_condition(
            os.path.isabs(self.source or "") and os.path.isfile(self.source),
            f"the kernel source {self.source} is not the absolute path of a file",
        )
        if self.invocation.release == "9.1":
            self.flags = [os.path.expandvars(flag) for flag in self.flags]

    def _check_staged_vendor(self, staged_vendor):
        require_condition(
            os.path.isdir(staged_vendor),
            f"ASCEND_CUSTOM_OPP_PATH is not a single directory: {staged_vendor}",
        )
        path = f"{staged_vendor}/{TBE_DIRECTORY}/config/{self.soc}/aic-{self.soc}-ops-info.json"
        text = read_file(path).decode()
        # Parse only this operator's entry, so that build time is linear in the operator count.
        key_text = f'\n    "{self.op_type}":'
        require_condition(key_text in text, f"the staged ops-info has no {self.op_type}")
        groups, _ = json.JSONDecoder().raw_decode(text, text.index(key_text) + len(key_text))
        staged_section = {
            f"{group}.{field}": value
            for group, fields in groups.items()
            for field, value in fields.items()
        }
        require_condition(
            staged_section == self.section, "the adapter's ops-info differs from the staged one"
        )

    def _load_tiling_fields(self, staged_vendor):
        """`asc_opc` first tries only `customize`. Otherwise both drivers load every vendor."""
        customize_vendor = os.path.join(os.path.dirname(self.adapter_path), "../customize")
        is_asc_opc = self.invocation.driver == "asc_opc"
        if is_asc_opc and os.path.exists(f"{customize_vendor}/{TILING_LIBRARY}"):
            try:
                if fields := self._read_tiling_fields(customize_vendor):
                    return fields
            except OSError as error:
                raise CompileError(f"[ERROR] An OSError occurred: {error}") from None
        fields = {}
        for vendor in (staged_vendor, *_list_installed_vendors()):
            try:
                # An earlier vendor takes precedence.
                fields = self._read_tiling_fields(vendor) | fields
            except OSError as error:
                print(f"[ERROR] An OSError occurred: {error}")
        return fields

    def _read_tiling_fields(self, vendor):
        relative_path = "missing.so" if self.failure_mode == "no-tiling-library" else TILING_LIBRARY
        library = HostLibrary(self.invocation, f"{vendor}/{relative_path}", "tiling")
        require_condition(
            hasattr(library.handle, "GetRegisteredOpNum"),
            "rt2_registry is not linked with --whole-archive",
        )
        return {
            name: text
            for name, text in library.read_records("fields", self.op_type).items()
            if re.fullmatch(rf"{self.op_type}(_\d+)?", name)
        }

    def _simulate_compile_time(self):
        """With `uneven`, delays range from 0.2 to 3.4 times the mean, and most are short."""
        delay_seconds = self.settings["delay"]
        if self.settings["uneven"]:
            fraction = hashlib.md5(self.kernel_name.encode()).digest()[0] / 255
            delay_seconds *= 0.2 + 3.2 * fraction**3
        self.invocation.log_entry["delay"] = delay_seconds
        time.sleep(delay_seconds)

    def _read_recorded_kernel(self, vendor):
        op_file = self.section["opFile.value"]
        stem = f"{vendor}/{TBE_DIRECTORY}/kernel/{self.soc}/{op_file}/{self.kernel_name}"
        require_condition(
            os.path.exists(f"{stem}.o"), f"{self.kernel_name} is not recorded for {self.soc}"
        )
        require_condition(
            self.source.endswith(f"/{op_file}.cpp"),
            f"the source is {self.source}, expected {op_file}.cpp",
        )
        metadata = json.loads(read_file(f"{stem}.json"))
        del metadata["filePath"]
        for kind in OPERAND_KINDS:
            # The real driver selects the format mode for an operator that has a fractal tensor.
            recorded_operands = json.dumps(metadata["supportInfo"].get(kind) or [])
            recorded_operands = recorded_operands.replace("FormatDefault", "FormatAgnostic")
            require_condition(
                recorded_operands == json.dumps(self.node.get(kind, [])),
                f"the {kind} differ from the recorded ones",
            )
        # `in` advances the iterator, so this also checks the order.
        remaining_flags = iter(self.flags)
        expected_flags = self.settings["recorded_flags"][self.op_type]
        require_condition(
            all(flag in remaining_flags for flag in expected_flags),
            f"the flags do not contain {expected_flags} in this order",
        )
        return read_file(f"{stem}.o"), metadata

    def _generate_kernel(self, tiling_fields):
        entry = self.options["main_func"]
        require_condition(
            entry.encode() in read_file(self.source), f"{self.source} does not define {entry}"
        )
        source_digest = hash_device_code(self.invocation, self.source, self.flags)
        work_directory = os.path.commonpath([self.adapter_path, self.options["output"]])
        flags = [flag.replace(work_directory, "") for flag in self.flags]
        options = {
            name: value
            for name, value in self.options.items()
            if name not in ("input_param", "output")
        }
        inputs = [self.kernel_name, source_digest, flags, tiling_fields, options, self.section]
        input_digest = hashlib.sha256(json.dumps(inputs).encode()).digest()
        binary = _pack_elf_header(is_relocatable=RELOCATABLE_OPTION in options) + input_digest
        return binary, {
            "binFileName": self.kernel_name,
            "binFileSuffix": ".o",
            "coreType": "VectorCore",
            "sha256": hashlib.sha256(binary).hexdigest(),
            "kernelList": [{"kernelName": f"{self.kernel_name}_0"}],
            "supportInfo": self._build_support_info(),
        }

    def _build_support_info(self):
        return {
            "implMode": "high_performance",
            "int64Mode": False,
            "simplifiedKeyMode": 0,
            "simplifiedKey": self._list_simplified_keys(),
            "staticKey": hashlib.sha256(self.kernel_name.encode()).hexdigest(),
            **{kind: self.node[kind] for kind in OPERAND_KINDS if kind in self.node},
            "opMode": "dynamic",
            "deterministic": "ignore",
        }

    def _list_simplified_keys(self):
        segments_by_tensor = []
        for operand in self.node["inputs"] + self.node["outputs"]:
            tensor = operand[0] if isinstance(operand, list) else operand
            if tensor["paramType"] != "optional":
                segments_by_tensor.append(self._list_key_segments(tensor))
        signatures = ["".join(segments) for segments in zip(*segments_by_tensor, strict=True)]
        return [
            f"{self.op_type}/d={deterministic},p={precision}{signature}"
            for deterministic in "01"
            for precision in "10"
            for signature in signatures or [""]
        ]

    def _list_key_segments(self, tensor):
        dtypes = tensor.get("dtypeForBinQuery", [tensor["dtype"]])
        formats = tensor.get("formatForBinQuery", [tensor["format"]])
        return [
            f"/{self.settings['dtypes'][dtype]},{self.settings['formats'][format_name]}"
            for dtype, format_name in zip(dtypes, formats, strict=True)
        ]


def _list_installed_vendors():
    vendors_directory = f"{os.environ['ASCEND_OPP_PATH']}/vendors"
    config_path = f"{vendors_directory}/config.ini"
    if not os.path.exists(config_path):
        return []
    names = read_file(config_path).decode().strip().partition("=")[2]
    return [f"{vendors_directory}/{name}" for name in names.split(",")]


def _pack_elf_header(is_relocatable):
    file_type = ET_REL if is_relocatable else ET_EXEC
    return struct.pack(
        "<4s3B9xHHI28x6H", b"\x7fELF", 2, 1, 1, file_type, EM_ASCEND, 1, 64, 0, 0, 0, 0, 0
    )
