#include "lanes.h"

namespace cannpkg {

namespace {

uint64_t MakeLowBitMask(uint64_t count) {
    return count < 64 ? (uint64_t{1} << count) - 1 : ~uint64_t{0};
}

// The later architectures have predicate registers, and their count forms leave the mask alone.
bool CountFormUsesMaskRegister() { return IsA2() || IsFirstGeneration(); }

void AssignMask(MaskRegister& mask, Mask value, bool is_count) {
    mask.overwriting_call = {};
    if (value.bits) {
        mask.low = value.bits[0];
        mask.high = value.bits[1];
        return;
    }
    if (mask.is_counter_mode && !is_count && IsA2() && value.length > 1) {
        ReportFault(Severity::kError,
                    "in counter mode, %s expands the mask %lu to bits and uses those as the count. "
                    "Call SetVectorMask<T, MaskMode::COUNTER>, and pass isSetMask = false",
                    GetSocName(), value.length);
    }
    is_count |= mask.is_counter_mode;
    mask.low = is_count ? value.length : MakeLowBitMask(value.length);
    mask.high = is_count || value.length < 64 ? 0 : MakeLowBitMask(value.length - 64);
}

}  // namespace

VectorExtent::VectorExtent(uint32_t count, bool sets_mask)
    : mask(count), repeat_count(1), is_count_form(true), sets_mask(sets_mask) {}

VectorExtent::VectorExtent(Mask mask, int64_t repeat_count, bool sets_mask)
    : mask(mask), repeat_count(repeat_count), is_count_form(false), sets_mask(sets_mask) {}

void SetMask(const Call& call, Mask value, bool is_count) {
    AssignMask(BeginCall(call).registers.mask, value, is_count);
}

MaskRegister ApplyMaskArgument(Core& core, const VectorExtent& extent, size_t element_size) {
    MaskRegister& mask = core.registers.mask;
    if (extent.is_count_form && (extent.sets_mask || !CountFormUsesMaskRegister())) {
        if (CountFormUsesMaskRegister()) mask = {};
        return {extent.mask.length, 0, true, {}};
    }
    if (!extent.sets_mask) {
        if (mask.overwriting_call.api_name) {
            ReportFault(
                Severity::kWarning,
                "uses the mask register, which %s has overwritten. Call SetVectorMask again",
                FormatCall(mask.overwriting_call).characters);
        }
        return mask;
    }
    const uint64_t width = kRepeatBytes / element_size;
    if (!extent.mask.bits && !mask.is_counter_mode && extent.mask.length > width) {
        ReportFault(Severity::kWarning,
                    "mask must be at most %lu for this type, got %ld. The device processes only "
                    "%lu elements of each repeat",
                    width, extent.mask.length, width);
    }
    MaskRegister argument = mask;
    AssignMask(argument, extent.mask, /*is_count=*/false);
    if (!Is950() || extent.mask.bits) mask = argument;
    return argument;
}

void OverwriteMaskRegister(Core& core) {
    if (!CountFormUsesMaskRegister()) return;
    if (core.registers.mask.is_counter_mode) {
        ReportFault(Severity::kWarning,
                    "this API assumes the normal mask mode. Call SetMaskNorm first");
    }
    core.registers.mask.overwriting_call = core.call;
}

Lanes::Lanes(uint64_t count, size_t element_size) : width(kRepeatBytes / element_size) {
    SelectCount(count);
}

Lanes::Lanes(Core& core, const VectorExtent& extent, size_t element_size, int64_t max_repeat_count)
    : width(kRepeatBytes / element_size) {
    const MaskRegister mask = ApplyMaskArgument(core, extent, element_size);
    if (mask.is_counter_mode) {
        SelectCount(uint32_t(mask.low));
    } else {
        CheckRange("repeatTime", extent.repeat_count, max_repeat_count);
        SelectBits(mask.low, mask.high, extent.repeat_count & max_repeat_count);
    }
}

void Lanes::SelectCount(uint64_t count) {
    repeat_count = (count + width - 1) / width;
    lane_count_ = width;
    last_lane_count_ = count ? count - (repeat_count - 1) * width : 0;
}

void Lanes::SelectBits(uint64_t low, uint64_t high, uint64_t repeats) {
    bits_[0] = low & MakeLowBitMask(width);
    bits_[1] = width > 64 ? high : 0;
    if (!bits_[0] && !bits_[1]) return;
    const uint32_t active_count = __builtin_popcountll(bits_[0]) + __builtin_popcountll(bits_[1]);
    lane_count_ = bits_[1] ? 128 - __builtin_clzll(bits_[1]) : 64 - __builtin_clzll(bits_[0]);
    is_prefix_ = active_count == lane_count_;
    // The mask has 128 bits, so they repeat for the 256 lanes of a 1-byte type.
    if (width > 128 && active_count == 128) lane_count_ = width;
    last_lane_count_ = lane_count_;
    repeat_count = repeats;
}

OperandLayout::OperandLayout(const Lanes& lanes, const Operand& operand)
    : type(operand.type), lanes_(lanes), tensor_(operand.tensor) {
    if (operand.scalar) FillElements(scalar_lanes_, kRepeatBytes, operand.scalar, type.size);
    if (!tensor_ || !lanes.repeat_count) return;
    RequireAligned(*tensor_);
    block_step_ = operand.block_stride * kBlockBytes;
    repeat_step_ = operand.repeat_stride == Operand::kContiguous
                       ? lanes.width * type.size
                       : operand.repeat_stride * kBlockBytes;
}

bool OperandLayout::IsContiguous() const {
    return lanes_.IsDense() && block_step_ == kBlockBytes &&
           (lanes_.repeat_count == 1 || repeat_step_ == lanes_.width * type.size);
}

template <class Visit>
void OperandLayout::ForEachPart(uint64_t repeat, Visit visit) const {
    lanes_.ForEachRun(repeat, [&](uint32_t first, uint32_t count) {
        const uint64_t end = (first + count) * type.size;
        for (uint64_t byte = first * type.size, part_end; byte < end; byte = part_end) {
            part_end = block_step_ == kBlockBytes ? end : std::min(end, RoundUp(byte + 1));
            visit(repeat * repeat_step_ + byte / kBlockBytes * block_step_ + byte % kBlockBytes,
                  byte, part_end - byte);
        }
    });
}

void OperandLayout::AddRanges(UbAccess& access, bool is_write, uint64_t allowed_overrun) const {
    const uint64_t available_size =
        tensor_->begin < tensor_->end ? tensor_->end - tensor_->begin : 0;
    auto add_range = [&](uint64_t offset, uint64_t, uint64_t size) {
        if (is_write) return void(access.AddWrite(*tensor_, offset, size));
        if (offset + size > available_size && offset + size <= available_size + allowed_overrun) {
            offset = std::min(offset, available_size);
            size = available_size - offset;
        }
        access.AddRead(*tensor_, offset, size);
    };
    if (IsContiguous()) return add_range(0, 0, lanes_.GetElementCount() * type.size);
    // With a repeat stride of 0, the first repeat covers all others.
    const uint64_t repeat_count = repeat_step_ ? lanes_.repeat_count : 1;
    for (uint64_t repeat = 0; repeat < repeat_count; ++repeat) {
        if (block_step_ == 0 && lanes_.IsPrefix()) {
            add_range(repeat * repeat_step_, 0,
                      std::min<uint64_t>(lanes_.GetLaneCount(repeat) * type.size, kBlockBytes));
        } else {
            ForEachPart(repeat, add_range);
        }
    }
}

void OperandLayout::AddReads(UbAccess& access, uint64_t allowed_overrun) const {
    if (!lanes_.repeat_count) return;
    if (!tensor_) return access.AddScalar(scalar_lanes_, type.size);
    AddRanges(access, /*is_write=*/false, allowed_overrun);
}

void OperandLayout::AddWrites(UbAccess& access) const {
    if (!lanes_.repeat_count) return;
    if (block_step_ == 0 && lanes_.GetLaneCount(0) * type.size > kBlockBytes) {
        ReportFault(Severity::kWarning,
                    "dst has a block stride of 0, so its result is undefined on the device");
    }
    AddRanges(access, /*is_write=*/true, 0);
}

void OperandLayout::CheckOverlap(const OperandLayout& source) const {
    if (!source.tensor_ || !lanes_.repeat_count || !IsContiguous() || !source.IsContiguous()) {
        return;
    }
    const uint64_t count = lanes_.GetElementCount();
    const uint64_t begin = tensor_->begin, source_begin = source.tensor_->begin;
    const uint64_t source_end = source_begin + count * source.type.size;
    if (begin >= source_end || source_begin >= begin + count * type.size) return;
    for (uint64_t done = lanes_.width; done < count; done += lanes_.width) {
        if (begin + done * type.size <= source_begin + done * source.type.size) continue;
        return ReportFault(type.size > source.type.size ? Severity::kError : Severity::kWarning,
                           "dst overlaps a source, so a repeat overwrites elements that a later "
                           "repeat reads. Use a separate tensor");
    }
    const uint64_t distance = std::max(begin, source_begin) - std::min(begin, source_begin);
    if (type.size == source.type.size && distance && distance < kRepeatBytes) {
        ReportFault(Severity::kWarning,
                    "dst and a source overlap in part of a repeat, which the device does not "
                    "support. Use the same address or a separate tensor");
    }
}

const uint8_t* OperandLayout::GatherBlocks(const uint8_t* ub, uint64_t repeat,
                                           uint8_t* buffer) const {
    const uint8_t* const first_block = ub + tensor_->begin + repeat * repeat_step_;
    const uint64_t size = lanes_.GetLaneCount(repeat) * type.size;
    for (uint64_t block = 0; block * kBlockBytes < size; ++block) {
        memcpy(buffer + block * kBlockBytes, first_block + block * block_step_, kBlockBytes);
    }
    return buffer;
}

void OperandLayout::ScatterRuns(uint8_t* ub, uint64_t repeat, const uint8_t* elements) const {
    ForEachPart(repeat, [&](uint64_t offset, uint64_t byte, uint64_t size) {
        MoveBytes(ub + tensor_->begin + offset, elements + byte, size);
    });
}

void FillElements(uint8_t* dst, uint64_t size, const void* element, size_t element_size) {
    uint64_t offset = 0;
    if (sizeof(uint64_t) % element_size == 0) {
        uint64_t word = 0;
        MoveBytes(&word, element, element_size);
        for (size_t bits = 8 * element_size; bits < 64; bits *= 2) word |= word << bits;
        for (; offset + sizeof word <= size; offset += sizeof word) {
            memcpy(dst + offset, &word, sizeof word);
        }
    }
    for (; offset + element_size <= size; offset += element_size) {
        MoveBytes(dst + offset, element, element_size);
    }
}

}  // namespace cannpkg

namespace AscendC {

void SetMaskCount() { cannpkg::current_core->registers.mask.is_counter_mode = true; }
void SetMaskNorm() { cannpkg::current_core->registers.mask.is_counter_mode = false; }
void ResetMask() {
    cannpkg::MaskRegister& mask = cannpkg::current_core->registers.mask;
    mask = {FULL_MASK, FULL_MASK, mask.is_counter_mode, {}};
}

}  // namespace AscendC
