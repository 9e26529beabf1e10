// The vector unit processes repeats of 256 bytes. A lane is an element's index within its repeat.
#pragma once

#include "core.h"

namespace cannpkg {

constexpr int64_t kMaxRepeatCount = 255;

inline void RequireNumeric(ElementType type) {
    if (type.kind == ElementKind::kOpaque) AbortBlock("supports only numeric element types");
}

// The lanes that one API call processes.
class Lanes {
public:
    // The first `count` elements, regardless of the mask register.
    Lanes(uint64_t count, size_t element_size);
    // What `extent` selects. This also updates the mask register as the device does.
    Lanes(Core&, const VectorExtent& extent, size_t element_size,
          int64_t max_repeat_count = kMaxRepeatCount);

    // One past the last active lane of `repeat`.
    uint32_t GetLaneCount(uint64_t repeat) const {
        return repeat + 1 == repeat_count ? last_lane_count_ : lane_count_;
    }
    // Whether every lane below GetLaneCount is active.
    bool IsPrefix() const { return is_prefix_; }
    // Whether the active lanes of all repeats are the first GetElementCount() lanes.
    bool IsDense() const { return is_prefix_ && (lane_count_ == width || repeat_count == 1); }
    uint64_t GetElementCount() const {
        return repeat_count ? (repeat_count - 1) * width + last_lane_count_ : 0;
    }
    bool IsActive(uint64_t repeat, uint32_t lane) const {
        return lane < GetLaneCount(repeat) && (is_prefix_ || bits_[lane / 64 % 2] >> lane % 64 & 1);
    }

    // Calls `visit(first, count)` for each run of active lanes in `repeat`.
    template <class Visit>
    void ForEachRun(uint64_t repeat, Visit visit) const {
        const uint32_t lane_count = GetLaneCount(repeat);
        for (uint32_t first = 0, end; first < lane_count; first = end + 1) {
            for (end = is_prefix_ ? lane_count : first; IsActive(repeat, end);) ++end;
            if (end > first) visit(first, end - first);
        }
    }

    const uint32_t width;
    uint64_t repeat_count = 0;

private:
    void SelectCount(uint64_t count);
    void SelectBits(uint64_t low, uint64_t high, uint64_t repeats);

    uint32_t lane_count_ = 0, last_lane_count_ = 0;
    bool is_prefix_ = true;
    uint64_t bits_[2] = {};
};

// Applies a call's mask argument to the mask register, and returns the mask that the call uses.
MaskRegister ApplyMaskArgument(Core&, const VectorExtent&, size_t element_size);
// Declares that the current call leaves an internal value in the mask register.
void OverwriteMaskRegister(Core&);

// The addresses of an operand's lanes.
class OperandLayout {
public:
    // Holds a repeat of the widest operand, and the lanes that loops round up to.
    using Buffer = uint8_t[kRepeatBytes + 8 * kLaneGroup];

    OperandLayout(const Lanes&, const Operand&);

    // A range may overrun the tensor by `allowed_overrun` bytes, which are not added.
    void AddReads(UbAccess&, uint64_t allowed_overrun = 0) const;
    void AddWrites(UbAccess&) const;
    // Reports a call that overwrites a part of `source` before reading it.
    void CheckOverlap(const OperandLayout& source) const;

    // Returns the lanes of `repeat` as consecutive elements, in `buffer` unless they already are.
    const uint8_t* Load(const uint8_t* ub, uint64_t repeat, uint8_t* buffer) const {
        if (!tensor_) return scalar_lanes_;
        if (block_step_ == kBlockBytes) return ub + tensor_->begin + repeat * repeat_step_;
        return GatherBlocks(ub, repeat, buffer);
    }
    // Stores the active lanes of `repeat` from consecutive elements.
    void Store(uint8_t* ub, uint64_t repeat, const uint8_t* elements) const {
        if (block_step_ == kBlockBytes && lanes_.IsPrefix() &&
            lanes_.GetLaneCount(repeat) * type.size == kRepeatBytes) {
            memcpy(ub + tensor_->begin + repeat * repeat_step_, elements, kRepeatBytes);
        } else {
            ScatterRuns(ub, repeat, elements);
        }
    }

    const ElementType type;

private:
    bool IsContiguous() const;
    // Calls `visit(offset, byte, size)` for each contiguous part of the active lanes in `repeat`.
    // `offset` is its position in the tensor, and `byte` in the repeat.
    template <class Visit>
    void ForEachPart(uint64_t repeat, Visit visit) const;
    void AddRanges(UbAccess&, bool is_write, uint64_t allowed_overrun) const;
    const uint8_t* GatherBlocks(const uint8_t* ub, uint64_t repeat, uint8_t* buffer) const;
    void ScatterRuns(uint8_t* ub, uint64_t repeat, const uint8_t* elements) const;

    const Lanes& lanes_;
    const LocalView* const tensor_;
    uint64_t block_step_ = 0, repeat_step_ = 0;
    alignas(kBlockBytes) Buffer scalar_lanes_;
};

// Calls `compute(ub, repeat, result)` for each repeat, and stores its active lanes. Each repeat is
// read completely before it is written, as on the device.
template <class Compute>
void RunRepeats(UbAccess& access, const Lanes& lanes, const OperandLayout& target,
                Compute compute) {
    target.AddWrites(access);
    access.Run([&](uint8_t* ub) {
        alignas(kBlockBytes) OperandLayout::Buffer result;
        for (uint64_t repeat = 0; repeat < lanes.repeat_count; ++repeat) {
            compute(ub, repeat, result);
            target.Store(ub, repeat, result);
        }
    });
}

// Repeats the element at `element` over `size` bytes.
void FillElements(uint8_t* dst, uint64_t size, const void* element, size_t element_size);

}  // namespace cannpkg
