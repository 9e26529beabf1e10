"""`source set_env.sh`, compared with a script that asks torch itself for its C++ ABI."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import CANNPKG, Row, TimedCommand, measure_interleaved
from tests.support import TARGET_PYTHON, write_files

# Like ATB's script, it imports torch once to see whether it is there, and again to ask.
IMPORTS_TORCH = """
abi=1
if python3 -c 'import torch' 2>/dev/null; then
    abi=$(python3 -c 'import torch; print(int(torch.compiled_with_cxx11_abi()))')
fi
export ATB_HOME_PATH=$PWD/cxx_abi_$abi
"""


def run_benchmark(work: Path) -> Iterator[Row]:
    if not TARGET_PYTHON.exists():
        raise SystemExit("This benchmark needs torch. Run scripts/test.sh, which installs it.")
    write_files(work, {"peer.sh": IMPORTS_TORCH, "demo/op_api/include/demo.h": ""})
    pack = (*CANNPKG, "pack", "demo", "--name=demo", "--version=1")
    installer = subprocess.check_output(pack, cwd=work, text=True).strip()
    subprocess.run((installer, "--quiet", "--install-path=."), cwd=work, check=True)

    env = {"PATH": f"{TARGET_PYTHON.parent}:{os.environ['PATH']}"}
    commands = [
        ("bash", "-c", f'source {script} && echo "${{ATB_HOME_PATH##*/}}"')
        for script in ("vendors/demo/set_env.sh", "./peer.sh")
    ]
    abis = {subprocess.check_output(c, cwd=work, env=os.environ | env, text=True) for c in commands}
    if len(abis) != 1:
        raise RuntimeError(f"the two scripts chose different ABIs: {abis}")
    cost, peer = measure_interleaved(
        *(TimedCommand(command, env=env, cwd=work) for command in commands)
    )
    note = f"both chose {abis.pop().strip()}"
    yield Row("`source set_env.sh`", cost, "importing torch twice", peer, 50, note)
