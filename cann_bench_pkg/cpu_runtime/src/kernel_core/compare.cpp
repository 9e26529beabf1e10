// Compare and Select.
#include "lanes.h"

namespace cannpkg {

namespace {

using AscendC::CMPMODE;
using AscendC::SELMODE;

// Sets each flag to 0 or 1.
template <class T>
void CompareValues(CMPMODE mode, const T* a, const T* b, uint8_t* __restrict flags, size_t count) {
    if (mode == CMPMODE::GT || mode == CMPMODE::GE) std::swap(a, b);
    auto compare_each = [&](auto compare) {
        FOR_EACH_LANE (i, count) flags[i] = compare(a[i], b[i]);
    };
    if (mode == CMPMODE::LT || mode == CMPMODE::GT) {
        return compare_each([](T x, T y) { return x < y; });
    }
    if (mode == CMPMODE::LE || mode == CMPMODE::GE) {
        return compare_each([](T x, T y) { return x <= y; });
    }
    if (mode == CMPMODE::EQ) return compare_each([](T x, T y) { return x == y; });
    // On A2 and A3, NaN is neither equal nor unequal to any value.
    const bool is_nan_unequal = !IsA2();
    compare_each([=](T x, T y) { return (x != y) & (is_nan_unequal | ((x == x) & (y == y))); });
}

template <class T>
void CompareElements(CMPMODE mode, ElementType type, const uint8_t* a, const uint8_t* b,
                     uint8_t* flags, size_t count) {
    T first[kMaxLanes], second[kMaxLanes];
    WidenLanes(type, a, first, count);
    WidenLanes(type, b, second, count);
    if constexpr (std::is_integral_v<T>) {
        for (size_t i = 0; type == kElementType<uint64_t> && i < count; ++i) {
            first[i] ^= INT64_MIN;
            second[i] ^= INT64_MIN;
        }
    }
    CompareValues(mode, first, second, flags, count);
}

// An operand's lanes in UB and in its alternate content.
struct LaneContents {
    bool IsUndefined(size_t lane, size_t size) const {
        return memcmp(actual + lane * size, alternate + lane * size, size) != 0;
    }

    const uint8_t *actual, *alternate;
};

// The two values of an undefined lane often compare alike, so its alternate flag is the inverse.
void InvertUndefinedFlags(uint8_t* flags, size_t count, size_t size, LaneContents a,
                          LaneContents b) {
    if (!a.IsUndefined(0, count * size) && !b.IsUndefined(0, count * size)) return;
    for (size_t lane = 0; lane < count; ++lane) {
        flags[lane] ^= a.IsUndefined(lane, size) || b.IsUndefined(lane, size);
    }
}

uint8_t PackFlags(const uint8_t* flags) {
    uint64_t word;
    memcpy(&word, flags, sizeof word);
    return word * 0x0102'0408'1020'4080 >> 56;
}

Lanes GetComparedLanes(Core& core, const VectorExtent& extent, size_t element_size,
                       bool writes_register) {
    if (writes_register || !(IsA2() || IsFirstGeneration())) {
        return Lanes(core, extent, element_size);
    }
    // These SoCs compare whole repeats, and neither use nor change the mask.
    const uint64_t width = kRepeatBytes / element_size;
    if (!extent.is_count_form) {
        CheckRange("repeatTime", extent.repeat_count, kMaxRepeatCount);
        return Lanes(uint8_t(extent.repeat_count) * width, element_size);
    }
    const uint64_t count = extent.mask.length;
    if (count % width) {
        ReportFault(Severity::kWarning,
                    "%lu elements are not a multiple of the %lu-byte repeat, so %s skips the last "
                    "%lu. Round the count up",
                    count, kRepeatBytes, GetSocName(), count % width);
    }
    return Lanes(count - count % width, element_size);
}

template <class T>
void SelectElements(const uint8_t* bits, const void* if_set, const void* if_clear,
                    void* __restrict result, size_t count) {
    for (size_t group = 0; group < count; group += kLaneGroup) {
        const T selection = bits[group / kLaneGroup];
        constexpr T kBits[kLaneGroup] = {1, 2, 4, 8, 16, 32, 64, 128};
        for (size_t i = 0; i < kLaneGroup; ++i) {
            const T a = static_cast<const T*>(if_set)[group + i],
                    b = static_cast<const T*>(if_clear)[group + i];
            static_cast<T*>(result)[group + i] = selection & kBits[i] ? a : b;
        }
    }
}

// Unless the mode reads the compare register, A2 passes an operand through a fixed UB address.
void UseReservedUb(Core& core, SELMODE mode, size_t element_size) {
    constexpr uint32_t kReservedAddress = 184 * 1024;
    if (mode == SELMODE::VSEL_CMPMASK_SPR || core.ub.GetReservedSize() <= kReservedAddress) return;
    const uint32_t size = 32 * (mode == SELMODE::VSEL_TENSOR_SCALAR_MODE ? element_size : 4);
    const LocalView reserved{kReservedAddress, kReservedAddress + size, size, nullptr};
    ReportFault(
        Severity::kWarning,
        "in this mode, %s needs the last 8 KB of UB, but the kernel has allocated a part of them",
        GetSocName());
    UbAccess access(core, PIPE_V);
    access.AddWrite(reserved, 0, size);
    access.Check();
    core.ub.Clobber({kReservedAddress, kReservedAddress + size},
                    {Origin::kReservedUb, true, true, core.GetSite()});
}

}  // namespace

void CompareLanes(const ApiCall& call, CMPMODE mode, const VectorExtent& extent,
                  const LocalView* bits, const Operand& a, const Operand& b) {
    const ElementType type = a.type;
    Core& core = BeginCall(call, type, extent.is_count_form);
    if (IsA2() && IsInteger(type) && mode != CMPMODE::EQ) {
        ReportFault(Severity::kError,
                    "%s compares %s only for equality, whatever the mode. Cast to float, or use "
                    "Min or Max with CMPMODE::EQ",
                    GetSocName(), GetTypeName(type));
    }
    const Lanes lanes = GetComparedLanes(core, extent, type.size, !bits);
    if (!lanes.repeat_count) return;
    const LocalView target = bits ? *bits : core.ub.GetCompareRegister();
    RequireAligned(target);
    const OperandLayout first(lanes, a), second(lanes, b);
    UbAccess access(core, PIPE_V);
    // A count is often rounded up to full repeats, so the last repeat may overrun a tensor.
    first.AddReads(access, kRepeatBytes - 1);
    second.AddReads(access, kRepeatBytes - 1);
    const size_t bytes_per_repeat = lanes.width / 8;
    const uint32_t address = access.AddWrite(target, 0, lanes.repeat_count * bytes_per_repeat);
    access.Run([&](uint8_t* ub) {
        for (uint64_t repeat = 0; repeat < lanes.repeat_count; ++repeat) {
            alignas(kBlockBytes) OperandLayout::Buffer buffers[4];
            uint8_t flags[kMaxLanes];
            const size_t count = lanes.GetLaneCount(repeat);
            const auto compare = IsInteger(type)  ? CompareElements<int64_t>
                                 : type.size == 8 ? CompareElements<double>
                                                  : CompareElements<float>;
            const uint8_t* const a_lanes = first.Load(core.ub.GetData(), repeat, buffers[0]);
            const uint8_t* const b_lanes = second.Load(core.ub.GetData(), repeat, buffers[1]);
            compare(mode, type, a_lanes, b_lanes, flags, count);
            if (ub != core.ub.GetData()) {
                InvertUndefinedFlags(flags, count, type.size,
                                     {a_lanes, first.Load(ub, repeat, buffers[2])},
                                     {b_lanes, second.Load(ub, repeat, buffers[3])});
            }
            for (size_t lane = lanes.IsPrefix() ? count : 0; lane < lanes.width; ++lane) {
                if (!lanes.IsActive(repeat, lane)) flags[lane] = 0;
            }
            for (size_t byte = 0; byte < bytes_per_repeat; ++byte) {
                ub[address + repeat * bytes_per_repeat + byte] = PackFlags(flags + 8 * byte);
            }
        }
    });
}

void SelectLanes(const ApiCall& call, SELMODE mode, const VectorExtent& call_extent,
                 const Operand& dst, const LocalView* bits, const Operand& if_set,
                 const Operand& if_clear) {
    Core& core = BeginCall(call, dst.type, call_extent.is_count_form);
    VectorExtent extent = call_extent;
    if (IsA2() && bits) {
        if (bool(if_clear.scalar) != (mode == SELMODE::VSEL_TENSOR_SCALAR_MODE)) {
            ReportFault(Severity::kError,
                        "src1 must be a scalar in VSEL_TENSOR_SCALAR_MODE, and a tensor in the "
                        "other modes. %s would compute a wrong result",
                        GetSocName());
        }
        if (!extent.sets_mask && !extent.mask.bits && !extent.mask.length) {
            ReportFault(Severity::kError,
                        "%s ignores isSetMask = false here, so MASK_PLACEHOLDER selects no "
                        "element. Pass the mask",
                        GetSocName());
        }
        extent.sets_mask = true;
        UseReservedUb(core, mode, dst.type.size);
        core.order.Synchronize({PIPE_V, PIPE_V});
    }
    const Lanes lanes(core, extent, dst.type.size);
    if (!lanes.repeat_count) return;
    const LocalView selection = bits ? *bits : core.ub.GetCompareRegister();
    RequireAligned(selection);
    const OperandLayout target(lanes, dst), first(lanes, if_set), second(lanes, if_clear);
    const bool reuses_bits = mode == SELMODE::VSEL_CMPMASK_SPR;
    const uint64_t bit_count = reuses_bits ? lanes.GetLaneCount(0) : lanes.GetElementCount();
    UbAccess access(core, PIPE_V);
    const uint32_t address = access.AddRead(selection, 0, (bit_count + 7) / 8);
    first.AddReads(access);
    second.AddReads(access);
    using SelectFunction = decltype(&SelectElements<uint8_t>);
    constexpr SelectFunction kBySize[] = {SelectElements<uint8_t>, SelectElements<uint16_t>,
                                          SelectElements<uint32_t>, SelectElements<uint64_t>};
    const SelectFunction select = kBySize[__builtin_ctz(dst.type.size) % std::size(kBySize)];
    RunRepeats(access, lanes, target, [&](const uint8_t* ub, uint64_t repeat, uint8_t* result) {
        alignas(kBlockBytes) OperandLayout::Buffer buffers[2];
        select(ub + address + (reuses_bits ? 0 : repeat * lanes.width / 8),
               first.Load(ub, repeat, buffers[0]), second.Load(ub, repeat, buffers[1]), result,
               lanes.GetLaneCount(repeat));
    });
    if (IsA2() && extent.is_count_form && if_clear.tensor) core.order.Synchronize({PIPE_V, PIPE_V});
}

}  // namespace cannpkg
