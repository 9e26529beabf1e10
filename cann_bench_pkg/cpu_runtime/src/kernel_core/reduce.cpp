#include <limits>

#include "lanes.h"
#include "operations.h"

namespace cannpkg {

namespace {

using AscendC::ReduceOrder;

// The size of one result in bytes. An index has the size of the value, or 32 bits without a value.
uint64_t GetResultSize(ElementType type, ReduceOrder order) {
    if (order == ReduceOrder::ORDER_ONLY_INDEX) return sizeof(uint32_t);
    return order == ReduceOrder::ORDER_ONLY_VALUE ? type.size : 2 * type.size;
}

// The maximum of `sign` times each value, or NaN if one is NaN. `count` is a multiple of 8.
float FindMaximum(const float* values, size_t count, float sign) {
    using Vector = float __attribute__((vector_size(16), aligned(4)));
    const auto* vectors = reinterpret_cast<const Vector*>(values);
    Vector maxima = sign * vectors[0];
    auto has_nan = maxima != maxima;
    for (size_t i = 0; i < count / 4; i += 2) {
        const Vector a = sign * vectors[i], b = sign * vectors[i + 1];
        const Vector larger = a > b ? a : b;
        maxima = maxima > larger ? maxima : larger;
        has_nan |= (a != a) | (b != b);
    }
    if (has_nan[0] | has_nan[1] | has_nan[2] | has_nan[3]) return __builtin_nanf("");
    return std::max(std::max(maxima[0], maxima[1]), std::max(maxima[2], maxima[3]));
}

// The tree of one sum, as straight-line code.
template <size_t count, class T>
__attribute__((always_inline)) inline T SumPairwise(const T* values) {
    if constexpr (count == 1) {
        return *values;
    } else {
        return SumPairwise<count / 2>(values) + SumPairwise<count / 2>(values + count / 2);
    }
}

// Reduces lanes of type T, which is float or int64_t, as a tree of neighbouring pairs. That is the
// device's order, which determines the rounding of a sum.
template <class T>
class Reducer {
public:
    Reducer(const Operation& operation, ElementType type, const Lanes& lanes)
        : operation_(operation), type_(type), lanes_(lanes), identity_(GetIdentity()) {}

    // The value that leaves any other unchanged.
    T GetIdentity() const {
        using Limits = std::numeric_limits<T>;
        if (IsSum()) return -T(0);
        if (type_ == kElementType<uint64_t>) return IsMaximum() ? 0 : -1;
        const T largest = Limits::has_infinity ? Limits::infinity() : Limits::max();
        if (!IsMaximum()) return largest;
        return Limits::has_infinity ? -largest : Limits::lowest();
    }

    // Reduces each group of `group_width` lanes of `repeat`.
    void ReduceRepeat(const uint8_t* ub, const OperandLayout& source, uint64_t repeat,
                      uint32_t group_width) {
        alignas(kBlockBytes) OperandLayout::Buffer buffer;
        const uint32_t count = lanes_.GetLaneCount(repeat);
        repeat_ = repeat;
        WidenLanes(type_, source.Load(ub, repeat, buffer), values_, count);
        for (uint32_t lane = lanes_.IsPrefix() ? count : 0; lane < lanes_.width; ++lane) {
            if (!lanes_.IsActive(repeat, lane)) values_[lane] = identity_;
        }
        results_ = levels_;
        if constexpr (std::is_same_v<T, float>) {
            if (group_width == lanes_.width && ReduceDirectly(levels_[0])) return;
        }
        results_ = values_;
        T* next_level = levels_;
        for (uint32_t width = lanes_.width; width * group_width > lanes_.width; width /= 2) {
            CombinePairs(results_, next_level, width / 2);
            results_ = next_level;
            next_level += RoundUp(width / 2, kLaneGroup);
        }
    }

    T GetResult(uint32_t group) const { return results_[group]; }

    // The first active lane of the last reduced repeat that holds `value`.
    uint32_t FindLane(T value) const {
        uint32_t lane = 0;
        while (lane + 1 < lanes_.width &&
               !(lanes_.IsActive(repeat_, lane) && IsSame(values_[lane], value))) {
            ++lane;
        }
        return lane;
    }

    // Reduces `values` to one, in place. They must have room for kLaneGroup more pairs.
    T ReduceTree(T* values, uint64_t count) const {
        for (; count > 1; count = (count + 1) / 2) {
            std::fill_n(values + count, 2 * kLaneGroup, identity_);
            for (uint64_t first = 0; first < count; first += 2 * kLaneGroup) {
                T results[kLaneGroup];
                CombinePairs(values + first, results, kLaneGroup);
                std::copy_n(results, kLaneGroup, values + first / 2);
            }
        }
        return values[0];
    }

    static bool IsSame(T a, T b) { return a == b || (a != a && b != b); }

private:
    bool IsSum() const { return &operation_ == &operations::kAdd; }
    bool IsMaximum() const { return &operation_ == &operations::kMax; }

    // Reduces all lanes without a loop for each level. Returns false if that is not possible.
    bool ReduceDirectly(float& result) const {
        if (!IsSum()) {
            const float sign = IsMaximum() ? 1 : -1;
            result = sign * FindMaximum(values_, lanes_.width, sign);
            // The tree decides the sign of a zero.
            return result != 0;
        }
        if (type_ != kElementType<float>) return false;
        result = SumPairwise<kRepeatBytes / sizeof(float)>(values_);
        return true;
    }

    void CombinePairs(const T* pairs, T* __restrict results, size_t count) const {
        if (IsSum()) {
            FOR_EACH_LANE (i, count) results[i] = pairs[2 * i] + pairs[2 * i + 1];
            if (IsInteger(type_) || type_.size == sizeof(T)) return;
            uint64_t rounded[kMaxLanes / 2];
            NarrowLanes(type_, results, rounded, count);
            return WidenLanes(type_, rounded, results, count);
        }
        T first[kMaxLanes / 2], second[kMaxLanes / 2];
        FOR_EACH_LANE (i, count) {
            first[i] = pairs[2 * i];
            second[i] = pairs[2 * i + 1];
        }
        if constexpr (std::is_integral_v<T>) {
            const auto loop =
                type_ == kElementType<uint64_t> ? operation_.on_uint64 : operation_.on_integer;
            loop(results, first, second, first, count);
        } else {
            operation_.on_float(results, first, second, first, count);
        }
    }

    const Operation& operation_;
    const ElementType type_;
    const Lanes& lanes_;
    const T identity_;
    uint64_t repeat_ = 0;
    const T* results_ = nullptr;
    alignas(kBlockBytes) T values_[kMaxLanes];
    alignas(kBlockBytes) T levels_[kMaxLanes + 4 * kLaneGroup];
};

template <class T>
void StoreResult(uint8_t* dst, ElementType type, ReduceOrder order, T value, int64_t index) {
    if (order == ReduceOrder::ORDER_ONLY_INDEX) return MoveBytes(dst, &index, sizeof(uint32_t));
    const bool index_first = order == ReduceOrder::ORDER_INDEX_VALUE;
    StoreOneElement(type, dst + (index_first ? type.size : 0), value);
    if (order != ReduceOrder::ORDER_ONLY_VALUE) {
        MoveBytes(dst + (index_first ? 0 : type.size), &index, type.size);
    }
}

// How one call of ReduceSum, ReduceMax or ReduceMin runs on the SoC.
struct TotalReduction {
    const Operation& operation;
    const Lanes& lanes;
    const OperandLayout& source;
    uint64_t elements_per_repeat;
    ReduceOrder order;
    // A2 sums the repeats of the count form in order, in an accumulator of at least a float.
    bool uses_accumulator;
};

template <class T>
void ComputeTotal(Core& core, const TotalReduction& reduction, const uint8_t* ub, uint8_t* dst) {
    const Lanes& lanes = reduction.lanes;
    Reducer<T> reducer(reduction.operation, reduction.source.type, lanes);
    const size_t padded_count = lanes.repeat_count + 4 * kLaneGroup;
    T* const repeat_results = core.GetScratch<T>(2 * padded_count);
    T* const tree = repeat_results + padded_count;
    T total = reducer.GetIdentity();
    for (uint64_t repeat = 0; repeat < lanes.repeat_count; ++repeat) {
        reducer.ReduceRepeat(ub, reduction.source, repeat, lanes.width);
        tree[repeat] = repeat_results[repeat] = reducer.GetResult(0);
        total += reducer.GetResult(0);
    }
    if (!reduction.uses_accumulator) total = reducer.ReduceTree(tree, lanes.repeat_count);

    int64_t index = 0;
    if (reduction.order != ReduceOrder::ORDER_ONLY_VALUE) {
        uint64_t repeat = 0;
        while (repeat + 1 < lanes.repeat_count && !reducer.IsSame(repeat_results[repeat], total)) {
            ++repeat;
        }
        reducer.ReduceRepeat(ub, reduction.source, repeat, lanes.width);
        index = repeat * reduction.elements_per_repeat + reducer.FindLane(total);
    }
    StoreResult(dst, reduction.source.type, reduction.order, total, index);
}

// The number of elements that the device certainly writes to the work buffer.
uint64_t GetWorkElementCount(const TotalReduction& reduction, bool is_count_form) {
    const Lanes& lanes = reduction.lanes;
    const uint64_t full_repeats = std::max<uint64_t>(
        1, is_count_form ? lanes.GetElementCount() / lanes.width : lanes.repeat_count);
    const bool is_sum = &reduction.operation == &operations::kAdd;
    if (Is950()) return is_sum && (!is_count_form || lanes.repeat_count > 4) ? full_repeats : 0;
    if (is_sum) return reduction.uses_accumulator ? 0 : full_repeats;
    return reduction.order != ReduceOrder::ORDER_ONLY_VALUE && lanes.repeat_count == 1
               ? 0
               : 2 * full_repeats;
}

// Whether A2 stores the result with the scalar unit, between events from and to the other pipes.
bool StoresWithScalarUnit(const TotalReduction& reduction) {
    if (!IsA2()) return false;
    if (&reduction.operation == &operations::kAdd) {
        return reduction.uses_accumulator || reduction.lanes.repeat_count <= reduction.lanes.width;
    }
    return reduction.order == ReduceOrder::ORDER_ONLY_VALUE || reduction.lanes.repeat_count > 1;
}

void RequireReducible(ElementType type) {
    if (type.kind >= ElementKind::kDouble) AbortBlock("cannot reduce %s", GetTypeName(type));
}

uint32_t GetGroupWidth(ReductionGroup group, const Lanes& lanes) {
    if (group == ReductionGroup::kPair) return 2;
    return group == ReductionGroup::kBlock ? lanes.width / (kRepeatBytes / kBlockBytes)
                                           : lanes.width;
}

// How one call of the WholeReduce, BlockReduce or PairReduce APIs stores its results.
struct GroupReduction {
    const Operation& operation;
    const Lanes& lanes;
    const OperandLayout& source;
    uint32_t group_width;
    ReduceOrder order;
    uint64_t address, result_size, repeat_step;

    // The 950 and the 310B also write a result for a block or pair that has no active lane.
    bool IsWritten(uint64_t repeat, uint32_t group) const {
        if (Is950() || kNpuArch == 3002) return true;
        if (lanes.IsPrefix()) return group * group_width < lanes.GetLaneCount(repeat);
        for (uint32_t lane = 0; lane < group_width; ++lane) {
            if (lanes.IsActive(repeat, group * group_width + lane)) return true;
        }
        return false;
    }
};

template <class T>
void ComputeGroups(const GroupReduction& reduction, uint8_t* ub) {
    const Lanes& lanes = reduction.lanes;
    Reducer<T> reducer(reduction.operation, reduction.source.type, lanes);
    for (uint64_t repeat = 0; repeat < lanes.repeat_count; ++repeat) {
        reducer.ReduceRepeat(ub, reduction.source, repeat, reduction.group_width);
        uint8_t* const results = ub + reduction.address + repeat * reduction.repeat_step;
        for (uint32_t group = 0; group * reduction.group_width < lanes.width; ++group) {
            if (!reduction.IsWritten(repeat, group)) continue;
            T value = reducer.GetResult(group);
            // The sum of no lanes is +0, although the identity of addition is -0.
            if (&reduction.operation == &operations::kAdd) value += T(0);
            const bool has_index = reduction.order != ReduceOrder::ORDER_ONLY_VALUE;
            StoreResult(results + group * reduction.result_size, reduction.source.type,
                        reduction.order, value, has_index ? reducer.FindLane(value) : 0);
        }
    }
}

}  // namespace

void ReduceAll(const ApiCall& call, const VectorExtent& extent, const LocalView& dst,
               const Operand& src, const LocalView& work, bool with_index) {
    const ElementType type = src.type;
    Core& core = BeginCall(call, type, extent.is_count_form);
    RequireReducible(type);
    if (extent.is_count_form && !extent.mask.length) return;
    const Operation& operation = *call.api.operation;
    const bool is_sum = &operation == &operations::kAdd;
    const Lanes lanes(core, extent, type.size, INT32_MAX);
    if (!is_sum || !extent.is_count_form) OverwriteMaskRegister(core);
    if (!lanes.repeat_count) return;
    const OperandLayout source(lanes, src);
    const TotalReduction reduction{
        operation,
        lanes,
        source,
        extent.is_count_form ? lanes.width : src.repeat_stride * kBlockBytes / type.size,
        with_index ? ReduceOrder::ORDER_VALUE_INDEX : ReduceOrder::ORDER_ONLY_VALUE,
        is_sum && extent.is_count_form && IsA2()};

    const uint64_t work_size = GetWorkElementCount(reduction, extent.is_count_form) * type.size;
    const bool has_work_buffer = work.begin + work_size <= work.end;
    if (work_size && !has_work_buffer) {
        ReportFault(Severity::kError, "the work buffer needs at least %lu bytes, but has %lu",
                    work_size, work.end - std::min(work.begin, work.end));
    }
    const uint64_t size = GetResultSize(type, reduction.order);
    UbAccess access(core, PIPE_V);
    source.AddReads(access);
    const uint32_t work_address =
        work_size && has_work_buffer ? access.AddWrite(work, 0, work_size) : 0;
    const uint32_t accumulator = access.AddWrite(core.ub.GetAccumulator(), 0, size);
    access.Run([&](uint8_t* ub) {
        (IsInteger(type) ? ComputeTotal<int64_t> : ComputeTotal<float>)(core, reduction, ub,
                                                                        ub + accumulator);
    });
    if (has_work_buffer) {
        core.ub.Clobber({work_address, uint32_t(work_address + work_size)},
                        {Origin::kWorkBuffer, true, true, core.GetSite()});
    }

    const pipe_t pipe = StoresWithScalarUnit(reduction) ? PIPE_S : PIPE_V;
    core.order.Synchronize({PIPE_V, pipe});
    UbAccess store(core, pipe);
    store.AddRead(core.ub.GetAccumulator(), 0, size);
    const uint32_t address = store.AddWrite(dst, 0, size);
    store.Run([&](uint8_t* ub) { MoveBytes(ub + address, ub + accumulator, size); });
    core.ub.ReleaseAccumulator();
    if (pipe == PIPE_S) {
        core.order.Synchronize({PIPE_S, PIPE_V});
        core.order.Synchronize({PIPE_S, PIPE_MTE3});
    } else if (Is950() && is_sum && extent.is_count_form) {
        core.order.Synchronize({PIPE_V, PIPE_S});
    }
}

void ReduceGroups(const ApiCall& call, ReductionGroup group, const VectorExtent& extent,
                  const LocalView& dst, uint32_t dst_stride, const Operand& src,
                  ReduceOrder order) {
    Core& core = BeginCall(call, src.type, /*is_count_form=*/false);
    RequireReducible(src.type);
    for (const uint32_t stride : {dst_stride, src.block_stride, src.repeat_stride}) {
        CheckRange("a stride", int32_t(stride), UINT16_MAX);
    }
    const Lanes lanes(core, extent, src.type.size);
    if (!lanes.repeat_count) return;
    const OperandLayout source(lanes, src);
    const uint32_t group_width = GetGroupWidth(group, lanes);
    const uint32_t group_count = lanes.width / group_width;
    const uint64_t size = GetResultSize(src.type, order);
    RequireAligned(dst, group == ReductionGroup::kPair ? kBlockBytes : group_count * size);
    const GroupReduction reduction{*call.api.operation,
                                   lanes,
                                   source,
                                   group_width,
                                   order,
                                   dst.begin,
                                   size,
                                   dst_stride * group_count * size};

    UbAccess access(core, PIPE_V);
    source.AddReads(access);
    for (uint64_t repeat = 0; repeat < lanes.repeat_count; ++repeat) {
        for (uint32_t index = 0; index < group_count; ++index) {
            if (reduction.IsWritten(repeat, index)) {
                access.AddWrite(dst, repeat * reduction.repeat_step + index * size, size);
            }
        }
    }
    access.Run([&](uint8_t* ub) {
        (IsInteger(src.type) ? ComputeGroups<int64_t> : ComputeGroups<float>)(reduction, ub);
    });
}

}  // namespace cannpkg
