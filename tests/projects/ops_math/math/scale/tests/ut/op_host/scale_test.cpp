#error tests must not be built
IMPL_OP_OPTILING(Scale).Tiling(Mock);
