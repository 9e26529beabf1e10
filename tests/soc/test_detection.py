import json

import pytest

from cann_bench_pkg.errors import CannpkgError, UsageError
from cann_bench_pkg.host.target_python import select_target_python
from cann_bench_pkg.soc import detection, select_socs
from tests.soc.fake_devices import (
    create_fake_npu_smi,
    create_fake_runtime,
    create_fake_torch_npu,
    format_device_table,
    format_echo_command,
)
from tests.support import run_cannpkg, run_program

A2_RESPONSES = {"info": format_echo_command(format_device_table((4, 0, "910B3")))}
BOARD_ARGUMENTS = "info -t board -i 5 -c 1"


@pytest.fixture
def create_npu_smi(tmp_path):
    return lambda responses: create_fake_npu_smi(tmp_path / "devices", responses)


@pytest.fixture
def select_soc_names(monkeypatch, tmp_path):
    """A function that returns (SoC names, source). By default, no probe finds a device."""
    default_environment = {
        **create_fake_runtime(tmp_path, "return 0;"),
        **create_fake_npu_smi(tmp_path, {}),
        **create_fake_torch_npu(tmp_path),
    }

    def select_with_environments(*environments, option_value=None, configured_socs=()):
        for environment in (default_environment, *environments):
            for name, value in environment.items():
                monkeypatch.setenv(name, value)
        socs, source = select_socs(option_value, configured_socs, select_target_python())
        return ",".join(soc.name for soc in socs), source

    return select_with_environments


def test_soc_sources_are_tried_in_priority_order(select_soc_names, create_npu_smi, tmp_path):
    (tmp_path / "cann").mkdir()
    body_with_log_output = 'printf("[INFO] Ascend310P3"); fflush(stdout); return "Ascend910B";'
    sources_by_ascending_priority = [
        (create_fake_torch_npu(tmp_path / "torch", "Ascend310B4"), ("ascend310b", "torch_npu")),
        (create_npu_smi(A2_RESPONSES), ("ascend910b", "npu-smi")),
        (
            create_fake_runtime(tmp_path / "cann", body_with_log_output),
            ("ascend910", "aclrtGetSocName"),
        ),
        ({"NPU_ARCH": "dav-3102", "SOC_VERSION": " "}, ("ascend610lite", "NPU_ARCH")),
        ({"SOC_VERSION": "Ascend910B"}, ("ascend910b", "SOC_VERSION")),
    ]
    environments = []
    for environment, expected in sources_by_ascending_priority:
        environments.append(environment)
        assert select_soc_names(*environments) == expected
    assert select_soc_names(configured_socs=["950"]) == ("ascend950", "socs")
    assert select_soc_names(option_value="a3,a2", configured_socs=["950"]) == (
        "ascend910_93,ascend910b",
        "--soc",
    )


@pytest.mark.parametrize(
    ("chips", "board_output", "expected"),
    [
        ([(1, 0, "910B2"), (6, 0, "910B4-1")], "", "ascend910b"),
        ([(0, 0, "910B")], "", "ascend910"),
        ([(0, 0, "310")], "", "ascend310"),
        ([("2 |", "|", "Ascend950PR")], "", "ascend950"),
        ([(5, 1, "Ascend910")], "NPU Name : 9372\nChip Name : Ascend910", "ascend910_93"),
    ],
)
def test_npu_smi_table_is_parsed(tmp_path, chips, board_output, expected):
    table = format_device_table(
        *chips, processes="| 0   310P3 | 77 | worker |\n| 0  0 | 78 | 310P3 |"
    )
    env = create_fake_npu_smi(
        tmp_path,
        {"info": format_echo_command(table), BOARD_ARGUMENTS: format_echo_command(board_output)},
    )
    result = run_cannpkg("soc", env=env | create_fake_runtime(tmp_path, "return 0;"))
    assert (result.stdout, result.stderr) == (f"{expected}\n", "from npu-smi\n")


@pytest.mark.parametrize(
    ("info_command", "expected_message"),
    [
        (
            format_echo_command(format_device_table((5, 1, "Ascend910"))),
            "reported no full name: Invalid request",
        ),
        (
            format_echo_command(format_device_table((0, 0, "910B1"), (1, 0, "310P1"))),
            "different families",
        ),
        (
            format_echo_command(format_device_table((0, 0, "720X"))),
            "'720X', which is not a known SoC",
        ),
        ("echo 'the driver is busy' >&2; exit 9", "npu-smi: the driver is busy"),
        ("echo 'ret is -1'", "listed no device: ret is -1"),
        ("kill -SEGV $$", "terminated by signal 11"),
    ],
)
def test_detection_error_includes_probe_output(
    select_soc_names, create_npu_smi, info_command, expected_message
):
    with pytest.raises(CannpkgError, match=expected_message) as error:
        select_soc_names(create_npu_smi({"info": info_command}))
    assert "--soc" in str(error.value)


def test_probe_timeout_or_crash_falls_back_to_next_probe(
    select_soc_names, create_npu_smi, tmp_path, monkeypatch
):
    monkeypatch.setattr(detection, "DRIVER_TIMEOUT_SECONDS", 0.5)
    (tmp_path / "cann").mkdir()
    failing_environment = create_fake_runtime(
        tmp_path / "cann", "__builtin_trap();"
    ) | create_npu_smi({"info": "sleep 900"})
    torch_environment = create_fake_torch_npu(
        tmp_path / "torch", "Ascend910_9381", "Ascend910_9382"
    )
    assert select_soc_names(failing_environment, torch_environment) == ("ascend910_93", "torch_npu")


def test_torch_probe_queries_every_device(select_soc_names, tmp_path):
    with pytest.raises(CannpkgError, match="different families"):
        select_soc_names(create_fake_torch_npu(tmp_path / "torch", "Ascend910B1", "Ascend310P3"))


def test_invalid_environment_variable_is_reported_without_fallback(
    select_soc_names, create_npu_smi
):
    with pytest.raises(UsageError, match=r"NPU_ARCH: .*ambiguous"):
        select_soc_names(create_npu_smi(A2_RESPONSES), {"NPU_ARCH": "dav-2201"})


def test_json_output_includes_source():
    report = json.loads(run_cannpkg("soc", "--json", env={"SOC_VERSION": "ascend310p3"}).stdout)
    assert (report["name"], report["source"]) == ("ascend310p", "SOC_VERSION")


def test_cpu_package_runtime_is_not_detected_as_device(select_soc_names, sample_dist):
    script = '. "$0"; printf %s "$LD_LIBRARY_PATH"'
    library_path = run_program("bash", "-c", script, sample_dist / "set_env.sh").stdout
    with pytest.raises(CannpkgError, match="belongs to a CPU package, not to a device runtime"):
        select_soc_names({"LD_LIBRARY_PATH": library_path, "ASCEND_HOME_PATH": ""})
