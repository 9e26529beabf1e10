"""How the runtime looks up an operator, and the packaging defects that make the lookup fail."""

import shutil

import pytest

from tests.support import run_cannpkg, write_files

TBE_DIRECTORY = "op_impl/ai_core/tbe"
INDEX_DIRECTORY = f"{TBE_DIRECTORY}/kernel/config/ascend910b"
STEP_ONE_OUTPUT = "1 11 21 31 41\n"
STEP_FIVE_OUTPUT = "5 15 25 35 45\n"


@pytest.fixture
def vendor_copy(vendor, tmp_path):
    return shutil.copytree(vendor, tmp_path / "vendors/scope", symlinks=True)


def test_first_vendor_in_search_order_is_selected(run_client, vendor_copy, project, tmp_path):
    with (project / "pyproject.toml").open("a") as config:
        config.write('\n[tool.cannpkg.operators.Bump.kernel]\ndefines = ["STEP=5"]\n')
    run_cannpkg("build", project, "--soc=ascend910b", "--toolkit=cpu", "--only=run", "--ops=Bump")
    other_vendor = (project / "dist/vendors/scope").rename(tmp_path / "vendors/other")

    def run_bump(search_path, priority=""):
        write_files(tmp_path, {"vendors/config.ini": f"# priority=x\nload_priority={priority}\r\n"})
        result = run_client("bump", ASCEND_CUSTOM_OPP_PATH=search_path, ASCEND_OPP_PATH=tmp_path)
        return result.stdout

    assert run_bump(f"{other_vendor}:{vendor_copy}") == STEP_FIVE_OUTPUT
    assert run_bump(f"{tmp_path}/missing::{vendor_copy}:{other_vendor}") == STEP_ONE_OUTPUT
    assert run_bump("", "missing,other,scope") == STEP_FIVE_OUTPUT
    assert run_bump("", "scope,other") == STEP_ONE_OUTPUT
    assert run_bump(vendor_copy, "other") == STEP_ONE_OUTPUT
    assert run_bump("").startswith("status 561107")
    echo_result = run_client("echo", ASCEND_CUSTOM_OPP_PATH=f"{other_vendor}:{vendor_copy}")
    assert echo_result.stdout.startswith("1002 ")


@pytest.mark.parametrize(
    ("soc_version", "chip", "core_count"),
    [
        ("", "Ascend910B1", 48),
        ("Ascend910B4", "Ascend910B1", 48),
        ("a2", "Ascend910B1", 48),
        ("ascend310p", "Ascend310P3", 8),
        ("310P1", "Ascend310P3", 8),
    ],
)
def test_soc_version_selects_the_soc_and_defaults_to_the_first(
    run_client, soc_version, chip, core_count
):
    assert run_client("soc", SOC_VERSION=soc_version).stdout == f"{chip}\n"
    assert run_client("echo", SOC_VERSION=soc_version).stdout.split()[1] == str(core_count)


@pytest.mark.parametrize(
    ("soc_version", "reason"),
    [
        ("ascend910_93", "not built for ascend910_93"),
        ("ascend310p", "binary_info_config.json for ascend310p does not list Bump"),
        ("ascend9", "SOC_VERSION=ascend9 is not a supported SoC"),
    ],
)
def test_call_fails_on_soc_without_kernel(run_client, soc_version, reason):
    output = run_client("bump", SOC_VERSION=soc_version).stdout
    assert output.startswith("status 561003")
    assert reason in output


@pytest.mark.parametrize(
    ("scenario", "pattern", "content", "status", "reason"),
    [
        ("bump", f"{INDEX_DIRECTORY}/binary_info_config.json", "{}", 561003, "does not list Bump"),
        (
            "bump",
            f"{INDEX_DIRECTORY}/binary_info_config.json",
            '{"Bump": [',
            561003,
            "not valid JSON",
        ),
        ("rearrange", f"{INDEX_DIRECTORY}/binary_info_config.json", None, 561003, "cannot be read"),
        (
            "rearrange",
            f"{INDEX_DIRECTORY}/rearrange.json",
            '{"binList": []}',
            561003,
            "rearrange.json",
        ),
        (
            "rearrange",
            f"{INDEX_DIRECTORY}/rearrange.json",
            None,
            561108,
            "rearrange.json cannot be read",
        ),
        ("bump", f"{TBE_DIRECTORY}/kernel/ascend910b/bump/*.o", "", 561113, "cannot be loaded"),
        ("bump", f"{TBE_DIRECTORY}/kernel/ascend910b/bump/*.json", None, 561108, "cannot be read"),
        (
            "bump",
            f"{TBE_DIRECTORY}/op_tiling/lib/linux/*/*.so",
            None,
            561113,
            "libcust_opmaster_rt2.0.so",
        ),
        ("rearrange", "op_proto/lib/linux/*/*.so", None, 561113, "libcust_opsproto_rt2.0.so"),
    ],
)
def test_packaging_defect_fails_the_call(
    run_client, vendor_copy, scenario, pattern, content, status, reason
):
    (path,) = vendor_copy.glob(pattern)
    path.unlink()
    if content is not None:
        path.write_text(content)
    output = run_client(scenario, ASCEND_CUSTOM_OPP_PATH=vendor_copy).stdout
    assert output.startswith(f"status {status}")
    assert reason in output


def test_generated_function_does_not_need_operator_index(run_client, vendor_copy):
    (vendor_copy / INDEX_DIRECTORY / "bump.json").unlink()
    assert run_client("bump", ASCEND_CUSTOM_OPP_PATH=vendor_copy).stdout == STEP_ONE_OUTPUT


def test_dot_o_fails_in_vendor_name_and_warns_in_parent_path(run_client, vendor_copy, tmp_path):
    renamed = vendor_copy.rename(vendor_copy.with_name("com.org"))
    assert "com.json cannot be read" in run_client("bump", ASCEND_CUSTOM_OPP_PATH=renamed).stdout

    renamed.rename(vendor_copy)
    moved = vendor_copy.parent.rename(tmp_path / ".opt") / vendor_copy.name
    result = run_client("bump", ASCEND_CUSTOM_OPP_PATH=moved)
    assert result.stdout == STEP_ONE_OUTPUT
    assert "CANN cannot load kernels from a path that contains .o" in result.stderr
