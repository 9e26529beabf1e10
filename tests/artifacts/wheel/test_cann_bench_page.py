"""docs/cann-bench.md works as written, apart from the commands that need cann-bench or CANN."""

import re
import shlex

from tests.artifacts.wheel.wheels import run_on_target
from tests.support import CANNPKG, CHECKOUT, run_program

COMPARISON_SCRIPT = """
import cann_bench, torch
print(*(n for n in dir(cann_bench) if n[0] != "_" and callable(getattr(cann_bench, n))))
for dtype in (torch.float16, torch.float32, torch.bfloat16):
    x = torch.linspace(-3, 3, 100_003).to(dtype)
    torch.testing.assert_close(cann_bench.exp(x=x), x.float().exp().to(dtype))
    expected = (2 ** (1.5 * x.float() - 1)).to(dtype)
    torch.testing.assert_close(cann_bench.exp(x=x, base=2.0, scale=1.5, shift=-1.0), expected)
"""


def test_documented_project_computes_exp_and_leaves_no_cpu_dist(tmp_path):
    page = (CHECKOUT / "docs/cann-bench.md").read_text()
    *commands, evaluate_command, device_build_command = re.findall(r"(?s)```sh\n(.*?)```", page)
    assert "kernel_eval" in evaluate_command and "--toolkit=cann" in device_build_command
    site = tmp_path / "site"
    shell_functions = [
        f'cannpkg() {{ PYTHONPATH="$CANNPKG_CHECKOUT" {shlex.join(CANNPKG)} "$@"; }}\n',
        'python() { "$CANNPKG_PYTHON" "$@"; }\n',
    ]
    # PIP_TARGET keeps the wheel out of the target environment, which all tests share.
    env = {"CANNPKG_CHECKOUT": CHECKOUT, "PIP_TARGET": site, "PIP_NO_INDEX": 1}
    run_program("bash", "-ec", "".join(shell_functions + commands), cwd=tmp_path, env=env)

    assert run_on_target(site, COMPARISON_SCRIPT).stdout == "exp\n"
    assert (site / "cann_bench/_cannpkg/vendors/custom_ops").is_dir()
    assert not (tmp_path / "cann_bench/dist").exists()
