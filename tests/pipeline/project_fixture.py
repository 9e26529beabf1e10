"""A small project that tests edit and rebuild, with either toolkit and logged compiler calls."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from cann_bench_pkg.util.file_tree import read_tree
from tests.fake_cann import FakeCann, generate_plain_operator
from tests.support import CANNPKG, CHECKOUT, run_cannpkg, write_files

_GE_TYPES = {"float32": "ge::DT_FLOAT", "int32": "ge::DT_INT32", "int64": "ge::DT_INT64"}


@dataclass(frozen=True)
class OperatorSpec:
    """One operator. Each integer field appears exactly once in its sources."""

    dtypes: tuple = ("float32",)
    kernel_constant: int = 1
    header_constant: int = 1
    define_value: int = 1
    block_dim: int = 1
    padding_length: int = 1


def generate_operator_files(op_type, spec, uses_cpu_toolkit):
    """The definition and the tiling logic share a file. The tiling fields are in a header."""
    name = op_type.lower()
    if uses_cpu_toolkit:
        dtypes = ", ".join(_GE_TYPES[dtype] for dtype in spec.dtypes)
        formats = ", ".join("ge::FORMAT_ND" for _ in spec.dtypes)
        tensor = f".ParamType(REQUIRED).DataType({{{dtypes}}}).Format({{{formats}}})"
        host = f"""#include "register/op_def_registry.h"
static ge::graphStatus Tile(gert::TilingContext* context) {{
    return context->SetBlockDim({spec.block_dim});
}}
struct {op_type} : ops::OpDef {{
    explicit {op_type}(const char* name) : OpDef(name) {{
        Input("x"){tensor};
        Output("y"){tensor};
        AICore().SetTiling(Tile).AddConfig("ascend910b");
    }}
}};
namespace ops {{ OP_ADD({op_type}); }}
"""
    else:
        plain_files = generate_plain_operator(op_type, spec.dtypes)
        host = plain_files[f"csrc/ops/{name}/op_host/{name}_def.cpp"]
        host += (
            f'[[gnu::visibility("default")]] int Tile{op_type}() {{ return {spec.block_dim}; }}\n'
        )
    files = {
        "op_host/host.cpp": f'#include "fields.h"\n{host}'.replace("ParamType(", "ParamType(ops::"),
        "op_host/fields.h": f"""#include "register/tilingdata_base.h"
constexpr int kPadding{op_type} = {spec.padding_length};
BEGIN_TILING_DATA_DEF({op_type}Tiling)
TILING_DATA_FIELD_DEF_ARR(uint32_t, kPadding{op_type}, padding);
TILING_DATA_FIELD_DEF(uint32_t, length);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS({op_type}, {op_type}Tiling)
""",
        "op_kernel/step.h": f"constexpr int kStep = {spec.header_constant};\n",
        f"op_kernel/{name}.cpp": f"""#include "kernel_operator.h"
#include "step.h"
extern "C" __global__ __aicore__ void {name}(GM_ADDR x, GM_ADDR y, GM_ADDR work, GM_ADDR tiling) {{
    GET_TILING_DATA(data, tiling);
    *reinterpret_cast<__gm__ DTYPE_Y*>(y) = data.length + {spec.kernel_constant} * kStep + OPTION;
}}
""",
    }
    return {f"csrc/ops/{name}/{path}": text for path, text in files.items()}


@dataclass
class BuildWorkspace:
    root: Path
    project: Path
    env: dict
    operators: dict
    fake_cann: FakeCann | None = None
    seed_cache: Path | None = None
    """The initial contents of each new cache."""
    written_paths: set = field(default_factory=set)

    @classmethod
    def create_for_cann(cls, root, fake_cann):
        return cls._create_workspace(root, fake_cann.env, ["Add", "Mul"], fake_cann=fake_cann)

    @classmethod
    def create_for_cpu(cls, root, compiler, op_types=("Add", "Mul"), seed_cache=None):
        return cls._create_workspace(
            root, {"CXX": compiler, "CALL_LOG": root / "calls"}, op_types, seed_cache=seed_cache
        )

    @classmethod
    def _create_workspace(cls, root, env, op_types, **fields):
        workspace = cls(
            root, root / "project", env, dict.fromkeys(op_types, OperatorSpec()), **fields
        )
        workspace.env = {**env, "CANNPKG_CACHE_DIR": workspace.create_cache("cache")}
        workspace.write_sources()
        return workspace

    def create_cache(self, name):
        shutil.rmtree(self.root / name, ignore_errors=True)
        if self.seed_cache:
            shutil.copytree(self.seed_cache, self.root / name, copy_function=os.link)
        return self.root / name

    def edit_operator(self, op_type, **changes):
        self.operators[op_type] = replace(self.operators[op_type], **changes)
        self.write_sources()

    def write_sources(self):
        """Every file gets the same mtime, and most edits keep its size, so only content differs."""
        settings = '[project]\nname = "ops"\nversion = "1"\n[tool.cannpkg]\nvendor = "ops"\n'
        files = {}
        for op_type, spec in self.operators.items():
            files |= generate_operator_files(op_type, spec, uses_cpu_toolkit=not self.fake_cann)
            settings += f'operators.{op_type}.kernel.defines = ["OPTION={spec.define_value}"]\n'
        files["pyproject.toml"] = settings
        for removed_path in self.written_paths - files.keys():
            shutil.rmtree((self.project / removed_path).parent.parent, ignore_errors=True)
        write_files(self.project, files)
        self.written_paths = set(files)
        for name in files:
            os.utime(self.project / name, (1e9, 1e9))

    def get_arguments(self, *flags):
        toolkit = "cann" if self.fake_cann else "cpu"
        return ("build", self.project, "--soc=ascend910b", f"--toolkit={toolkit}", *flags)

    def run_build(self, *flags, env=None, **options):
        return run_cannpkg(*self.get_arguments(*flags), env={**self.env, **(env or {})}, **options)

    def start_build(self, *flags):
        env = {**os.environ, **self.env, "PYTHONPATH": CHECKOUT, "TMPDIR": self.root}
        return subprocess.Popen(
            [*CANNPKG, *map(str, self.get_arguments(*flags))],
            env={name: str(value) for name, value in env.items()},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def list_kernel_compilers(self):
        """Return the command lines of the running kernel compilers that write under `root`."""
        commands = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                commands.append(os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()))
        return [line for line in commands if f"--output={self.root}/" in line]

    def build_with_report(self, *flags, **options):
        return json.loads(self.run_build("--json", *flags, **options).stdout)

    def read_dist(self, directory=None):
        tree = read_tree(directory or self.project / "dist")
        return {path: entry for path, entry in tree.items() if not path.startswith(".")}

    def build_from_scratch(self):
        output_directory = self.root / "clean-dist"
        shutil.rmtree(output_directory, ignore_errors=True)
        self.build_with_report(
            "--out", output_directory, env={"CANNPKG_CACHE_DIR": self.create_cache("clean-cache")}
        )
        return self.read_dist(output_directory)

    def take_calls(self):
        """Return and reset the tool call count and the operators whose kernels were compiled."""
        if self.fake_cann:
            calls = self.fake_cann.take_calls()
            return len(calls), {call["op"] for call in calls if call["tool"] == "opc"}
        log = self.root / "calls"
        text = log.read_text() if log.exists() else ""
        log.unlink(missing_ok=True)
        return text.count("\n"), set(re.findall(r"/([A-Za-z]+)_[0-9a-f]{32}\.o", text))
