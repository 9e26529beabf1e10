"""Maps each templated tiling key to the template arguments that it encodes."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from cann_bench_pkg.errors import CannpkgError
from cann_bench_pkg.toolkit.cpu.macro_calls import iter_macro_calls, parse_integer
from cann_bench_pkg.vendor_tree.kernel_keys import DTYPES, FORMATS

type VariantTensors = Mapping[str, Sequence[tuple[str, str]]]
"""The dtype and format of each of a variant's tensors, under `INPUT` and `OUTPUT`."""

# The values of ASCENDC_TPL_UI_LIST and ASCENDC_TPL_UI_MIX.
_UI_LIST = 1
_UI_MIX = 2
_KEY_BITS = 64
_MAX_TILING_KEYS = 1 << 16
_TENSOR_BINDING_PATTERN = re.compile(r"ASCENDC_TPL_(INPUT|OUTPUT)\s*\(\s*(\d+)\s*\)")
_C_TYPES = frozendict({dtype.number: dtype.c_type for dtype in DTYPES.values()})
_NAMED_CONSTANTS = frozendict(
    {
        "false": 0,
        "true": 1,
        **{f"C_{dtype.enum}": dtype.number for dtype in DTYPES.values()},
        **{f"C_FORMAT_{name}": number for name, number in FORMATS.items()},
    }
)


@dataclass(frozen=True)
class _TemplateParameter:
    kind: str
    name: str
    bit_width: int
    value_indexes: Mapping[int, int]
    """For a UINT parameter, the index of each value in its declaration."""
    bound_value: int | None
    """The only value that this variant accepts, if the parameter is bound to one of its tensors."""

    def encode_value(self, value: int) -> int:
        """The bits that represent `value` in a tiling key."""
        if self.kind != "UINT":
            return value
        if value not in self.value_indexes:
            raise CannpkgError(
                f"ASCENDC_TPL_SEL gives {self.name} the value {value}. Declare it in "
                "ASCENDC_TPL_ARGS_DECL too."
            )
        return self.value_indexes[value]

    def format_argument(self, value: int) -> str:
        return _C_TYPES.get(value, "void") if self.kind == "DATATYPE" else str(value)


def parse_templated_keys(code: str, tensors: VariantTensors) -> dict[int, str]:
    """The entry function's template arguments, for each tiling key that the variant supports."""
    # A header without an include guard may repeat the declaration, so only the first is read.
    declaration = next(iter_macro_calls(code, "ASCENDC_TPL_ARGS_DECL"), None)
    declaration_text = " ".join(declaration.arguments) if declaration else ""
    parameters = []
    for call in iter_macro_calls(declaration_text, r"ASCENDC_TPL_\w+_DECL"):
        kind = call.name.removeprefix("ASCENDC_TPL_").removesuffix("_DECL")
        parameters.append(_parse_declaration(kind, call.arguments, tensors))

    arguments_by_key = {}
    key_count = 0
    for group in iter_macro_calls(code, "ASCENDC_TPL_ARGS_SEL"):
        calls = iter_macro_calls(" ".join(group.arguments), r"ASCENDC_TPL_\w+_SEL")
        selections = {name: tokens for _, (name, *tokens) in calls}
        choices = [_parse_selection(parameter, selections) for parameter in parameters]
        key_count += math.prod(map(len, choices))
        _enforce_key_limit("ASCENDC_TPL_SEL", key_count)
        for values in product(*choices):
            assignments = list(zip(parameters, values, strict=True))
            # The first parameter occupies the least significant bits.
            key = 0
            for parameter, value in reversed(assignments):
                key = (key << parameter.bit_width) | parameter.encode_value(value)
            arguments_by_key[key] = ", ".join(
                parameter.format_argument(value) for parameter, value in assignments
            )
    return arguments_by_key


def _enforce_key_limit(subject: str, key_count: int) -> None:
    if key_count > _MAX_TILING_KEYS:
        raise CannpkgError(
            f"{subject} gives more than {_MAX_TILING_KEYS:,} tiling keys, which is the limit of "
            "the CPU toolkit. Select fewer values."
        )


def _parse_declaration(
    kind: str, arguments: Sequence[str], tensors: VariantTensors
) -> _TemplateParameter:
    name, *tokens = arguments
    if kind == "UINT":
        numbers = _parse_numbers(name, tokens)
        declared_values = _expand_uint_values(name, numbers[1:])
        indexes = {value: index for index, value in reversed(list(enumerate(declared_values)))}
        if numbers[0] > _KEY_BITS:
            raise CannpkgError(
                f"The template parameter {name} has {numbers[0]} bits, but a tiling key has "
                f"{_KEY_BITS}."
            )
        return _TemplateParameter(kind, name, numbers[0], indexes, None)

    bound_value = None
    binding = _TENSOR_BINDING_PATTERN.search(" ".join(tokens))
    if binding and kind in ("DATATYPE", "FORMAT"):
        candidates = tensors[binding[1]]
        index = int(binding[2])
        if index >= len(candidates):
            raise CannpkgError(
                f"{name} is bound to {binding[0]}, but the operator has no such tensor."
            )
        dtype, tensor_format = candidates[index]
        bound_value = DTYPES[dtype].number if kind == "DATATYPE" else FORMATS[tensor_format]
    bit_width = 1 if kind == "BOOL" else 8
    return _TemplateParameter(kind, name, bit_width, {}, bound_value)


def _parse_selection(
    parameter: _TemplateParameter, selections: Mapping[str, Sequence[str]]
) -> Sequence[int]:
    if parameter.name not in selections:
        raise CannpkgError(
            f"An ASCENDC_TPL_ARGS_SEL omits {parameter.name}. Give values for every parameter."
        )
    tokens = [
        token
        for token in selections[parameter.name]
        if not _TENSOR_BINDING_PATTERN.fullmatch(token)
    ]
    numbers = _parse_numbers(parameter.name, tokens)
    if parameter.kind == "UINT":
        return _expand_uint_values(parameter.name, numbers)
    return [number for number in numbers if parameter.bound_value in (None, number)]


def _parse_numbers(parameter_name: str, tokens: Sequence[str]) -> list[int]:
    numbers = []
    for token in tokens:
        number = _NAMED_CONSTANTS.get(token.removeprefix("ge::"), parse_integer(token))
        if number is None:
            raise CannpkgError(
                f"The template parameter {parameter_name} is given `{token}`. The build reads "
                "these values before it compiles: use an integer literal, or a macro that expands "
                "to one."
            )
        numbers.append(number)
    return numbers


def _expand_uint_values(parameter_name: str, numbers: Sequence[int]) -> Sequence[int]:
    """Expand the arguments of a UINT parameter. `numbers[0]` selects the format of the rest.

    UI_LIST has values. UI_RANGE has a range count, then two inclusive bounds per range. UI_MIX is
    UI_RANGE followed by values.
    """
    if len(numbers) > 1 and numbers[0] == _UI_LIST:
        return numbers[1:]
    range_count = numbers[1] if len(numbers) > 1 else 0
    bounds_end = 2 + 2 * range_count
    if len(numbers) < bounds_end:
        raise CannpkgError(
            f"The template parameter {parameter_name} has too few range bounds or values. "
            "Give a list of values, or a count of ranges and two bounds for each."
        )
    values: list[int] = []
    for index in range(2, bounds_end, 2):
        range_size = numbers[index + 1] + 1 - numbers[index]
        _enforce_key_limit(f"The template parameter {parameter_name}", len(values) + range_size)
        values += range(numbers[index], numbers[index + 1] + 1)
    if numbers[0] == _UI_MIX:
        values += numbers[bounds_end:]
    return values
