"""The table of SoCs. To support a new SoC, add a row."""

from dataclasses import dataclass

KIB = 1024
AICORE_VERSIONS = frozendict({1001: 100, 2002: 200, 2201: 220, 3002: 300, 3510: 310})
"""The value of the macro `__CCE_AICORE__`, by NpuArch."""


@dataclass(frozen=True)
class Family:
    """The chips that share a short name, and therefore a kernel directory."""

    name: str
    chips: tuple[str, ...]
    """The full names that devices report, as glob patterns: each release of CANN adds models."""
    npu_arch: int = 0
    """0 if CANN defines no NpuArch for the family."""


@dataclass(frozen=True, kw_only=True)
class Soc(Family):
    """A family that CANN compiles for. The values are from `platform_config/<opc_chip>.ini`."""

    opc_chip: str
    ub_size: int
    core_count: int
    split_cores: bool = False
    """Whether each AI core is one cube core and two vector cores that run independently."""
    folders: tuple[str, ...] = ()
    """The conventional subdirectories for this SoC's code. `soc --json` prints this field name."""
    aliases: tuple[str, ...] = ()

    @property
    def cube_core_count(self) -> int:
        return self.core_count

    @property
    def vector_core_count(self) -> int:
        return self.core_count * (2 if self.split_cores else 1)


# fmt: off
SOCS = (
    Soc("ascend910b", ("Ascend910B[0-9]*", "A2G3"), 2201, opc_chip="Ascend910B1",
        ub_size=192 * KIB, core_count=24, split_cores=True,
        folders=("arch22", "arch32"), aliases=("A2",)),
    Soc("ascend910_93", ("Ascend910_93??*",), 2201, opc_chip="Ascend910_9391",
        ub_size=192 * KIB, core_count=24, split_cores=True,
        folders=("arch22", "arch32"), aliases=("A3", "910C")),
    Soc("ascend950", ("Ascend950[A-Z][A-Z]*", "Ascend950_9???"), 3510, opc_chip="Ascend950PR_9599",
        ub_size=248 * KIB, core_count=36, split_cores=True,
        folders=("arch35",), aliases=("A5",)),
    Soc("ascend910", ("Ascend910[AB]", "Ascend910Pro[AB]", "Ascend910PremiumA"), 1001,
        opc_chip="Ascend910A", ub_size=256 * KIB, core_count=32),
    Soc("ascend310p", ("Ascend310P[0-9]*",), 2002, opc_chip="Ascend310P3",
        ub_size=256 * KIB, core_count=8, folders=("arch22",)),
    Soc("ascend310b", ("Ascend310B[0-9]*",), 3002, opc_chip="Ascend310B1",
        ub_size=248 * KIB, core_count=1),
    Soc("ascend350", ("Ascend350_3???",), 3510, opc_chip="Ascend350_354f",
        ub_size=248 * KIB, core_count=14, split_cores=True),
    Soc("ascend610lite", ("Ascend610Lite",), 3102, opc_chip="Ascend610Lite",
        ub_size=248 * KIB, core_count=4),
    Soc("kirinx90", ("KirinX90",), 3003, opc_chip="KirinX90", ub_size=128 * KIB, core_count=1),
    Soc("kirin9030", ("Kirin9030",), 3113, opc_chip="Kirin9030", ub_size=128 * KIB, core_count=1),
    Soc("mc62", ("MC62[CD]M*",), 5102, opc_chip="MC62CM12AA",
        ub_size=248 * KIB, core_count=16, folders=("arch35",)),
    # Its .ini file is not published. ub_size is that of its NpuArch; core_count is a lower bound.
    Soc("mc32dm11a", ("MC32DM11A?",), 5102, opc_chip="MC32DM11AA", ub_size=248 * KIB, core_count=1),
)
# fmt: on

FAMILIES = (
    *SOCS,
    Family("ascend910_95", ("Ascend910_95*",), 3510),
    Family("ascend910_55", ("Ascend910_55??",)),
    Family("ascend910e", ("Ascend910E",)),
    Family("ascend610", ("Ascend610",), 2002),
    Family("ascend310", ("Ascend310",)),
    Family("ascend310c", ("Ascend310C",)),
    Family("ascend031", ("Ascend031",), 3004),
    Family("ascend035", ("Ascend035", "Ascend035[AB]"), 3505),
    Family("as31xm1", ("AS31XM1X",)),
    Family("bs9sx1a", ("BS9SX1A?",)),
    Family("bs9sx2a", ("BS9SX2A?",)),
    Family("hi3796cv300cs", ("Hi3796CV300CS",)),
    Family("hi3796cv300es", ("Hi3796CV300ES",)),
    Family("mc61am21a", ("MC61AM21A?",)),
    Family("sd3403", ("SD3403",)),
)
"""All recognized families. Only those in `SOCS` are build targets."""
