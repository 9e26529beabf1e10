#include "lanes.h"

namespace cannpkg {

namespace {

constexpr uint64_t kBlocksPerRepeat = kRepeatBytes / kBlockBytes;

// The offset of an element in a row of blocks that are `block_stride` blocks apart.
uint64_t GetStridedOffset(uint64_t byte, uint32_t block_stride) {
    return byte / kBlockBytes * block_stride * kBlockBytes + byte % kBlockBytes;
}

// Calls `visit(offset, byte, size)` for the part of a row of `size` bytes in each of its blocks.
template <class Visit>
void ForEachBlock(uint64_t size, uint32_t block_stride, Visit visit) {
    for (uint64_t byte = 0; byte < size; byte += kBlockBytes) {
        visit(GetStridedOffset(byte, block_stride), byte, std::min(kBlockBytes, size - byte));
    }
}

// In counter mode, Copy differs from other APIs: the mask is the element count of each repeat.
void CopyRows(Core& core, uint64_t row_size, uint64_t row_count, const Operand& dst,
              const Operand& src) {
    RequireAligned(*dst.tensor);
    RequireAligned(*src.tensor);
    auto for_each_block = [&](auto visit) {
        for (uint64_t row = 0; row < row_count; ++row) {
            ForEachBlock(row_size, dst.block_stride,
                         [&](uint64_t offset, uint64_t byte, uint64_t size) {
                             visit(row * dst.repeat_stride * kBlockBytes + offset,
                                   row * src.repeat_stride * kBlockBytes +
                                       GetStridedOffset(byte, src.block_stride),
                                   size);
                         });
        }
    };
    UbAccess access(core, PIPE_V);
    for_each_block([&](uint64_t target, uint64_t source, uint64_t size) {
        access.AddRead(*src.tensor, source, size);
        access.AddWrite(*dst.tensor, target, size);
    });
    access.Run([&](uint8_t* ub) {
        for_each_block([&](uint64_t target, uint64_t source, uint64_t size) {
            memmove(ub + dst.tensor->begin + target, ub + src.tensor->begin + source, size);
        });
    });
}

// The bytes that Gather reads, relative to its source.
UbRange GetGatheredRange(const uint8_t* ub, const Lanes& lanes, const OperandLayout& offsets,
                         uint32_t base, size_t element_size) {
    uint32_t lowest = UINT32_MAX, highest = 0, all_bits = 0;
    for (uint64_t repeat = 0; repeat < lanes.repeat_count; ++repeat) {
        const auto* values = reinterpret_cast<const uint32_t*>(offsets.Load(ub, repeat, nullptr));
        lanes.ForEachRun(repeat, [&](uint32_t first, uint32_t count) {
            for (uint32_t lane = first; lane < first + count; ++lane) {
                lowest = std::min(lowest, base + values[lane]);
                highest = std::max(highest, base + values[lane]);
                all_bits |= base + values[lane];
            }
        });
    }
    if (highest >= current_core->ub.GetSize()) AbortBlock("the offset %u is outside UB", highest);
    if (all_bits % element_size) {
        ReportFault(Severity::kError,
                    "an offset is not a multiple of the element size, %zu. Offsets are in bytes, "
                    "not in elements",
                    element_size);
    }
    return {lowest, uint32_t(highest + element_size)};
}

void StoreProgression(uint8_t* dst, ElementType type, const void* first, const void* step,
                      uint64_t begin, uint64_t end) {
    auto store = [&](auto first_value, auto step_value) {
        const uint64_t width = kRepeatBytes / type.size;
        for (uint64_t index = begin; index < end; index += width) {
            const size_t count = std::min(width, end - index);
            decltype(first_value) values[kMaxLanes];
            OperandLayout::Buffer elements;
            FOR_EACH_LANE (lane, count) {
                values[lane] = first_value + int32_t(index + lane) * step_value;
            }
            NarrowLanes(type, values, elements, count);
            memcpy(dst + index * type.size, elements, count * type.size);
        }
    };
    if (IsInteger(type)) {
        return store(LoadOneElement<int64_t>(type, first), LoadOneElement<int64_t>(type, step));
    }
    store(LoadOneElement<double>(type, first), LoadOneElement<double>(type, step));
}

uint64_t CountElements(const uint32_t* shape, int rank) {
    uint64_t count = 1;
    for (int axis = 0; axis < rank; ++axis) count *= shape[axis];
    return count;
}

void CheckBroadcastShapes(const uint32_t* dst_shape, const uint32_t* src_shape, int rank,
                          size_t element_size) {
    const uint64_t source_count = CountElements(src_shape, rank);
    if (source_count == 1 || source_count == CountElements(dst_shape, rank)) return;
    for (int axis = 0; axis < rank; ++axis) {
        if (src_shape[axis] == 1 || src_shape[axis] == dst_shape[axis]) continue;
        AbortBlock("cannot broadcast %u elements to %u on axis %d", src_shape[axis],
                   dst_shape[axis], axis);
    }
    if (!IsA2()) return;
    if (rank > 2) {
        ReportFault(Severity::kError, "%s supports at most 2 dimensions, got %d", GetSocName(),
                    rank);
    }
    // 1-byte elements are converted to half.
    const uint64_t row_size = src_shape[1] * std::max<size_t>(element_size, 2);
    if (src_shape[0] == 1 && row_size % kBlockBytes) {
        ReportFault(
            Severity::kError,
            "%s can repeat only a row that is a multiple of %lu bytes, got %lu. Pad the row",
            GetSocName(), kBlockBytes, row_size);
    }
}

}  // namespace

void CopyRepeats(const ApiCall& call, const VectorExtent& extent, const Operand& dst,
                 const Operand& src) {
    constexpr int64_t kMaxRepeatStride = 4095;
    Core& core = BeginCall(call, dst.type, /*is_count_form=*/false);
    CheckRange("dstRepeatSize", dst.repeat_stride, kMaxRepeatStride);
    CheckRange("srcRepeatSize", src.repeat_stride, kMaxRepeatStride);
    if (!core.registers.mask.is_counter_mode) return AssignElements(call, extent, dst, src);
    CheckRange("repeatTime", extent.repeat_count, kMaxRepeatCount);
    const uint32_t count = ApplyMaskArgument(core, extent, dst.type.size).low;
    CopyRows(core, uint64_t{count} * dst.type.size, uint8_t(extent.repeat_count), dst, src);
}

void BroadcastToBlocks(const ApiCall& call, int64_t repeat_count, const Operand& dst,
                       const LocalView& src) {
    const size_t size = dst.type.size;
    Core& core = BeginCall(call, dst.type);
    CheckRange("repeatTime", repeat_count, kMaxRepeatCount);
    OverwriteMaskRegister(core);
    if (!Is950()) AscendC::ResetMask();
    const Lanes lanes(uint8_t(repeat_count) * kRepeatBytes / size, size);
    if (!lanes.repeat_count) return;
    RequireAligned(src);
    if (src.begin == dst.tensor->begin && lanes.repeat_count > 1) {
        ReportFault(Severity::kError,
                    "dst is also src, so a repeat overwrites elements that a later repeat reads. "
                    "Use a separate tensor");
    }
    UbAccess access(core, PIPE_V);
    const uint32_t address = access.AddRead(src, 0, lanes.repeat_count * kBlocksPerRepeat * size);
    RunRepeats(access, lanes, OperandLayout(lanes, dst),
               [&](const uint8_t* ub, uint64_t repeat, uint8_t* result) {
                   for (uint64_t block = 0; block < kBlocksPerRepeat; ++block) {
                       FillElements(result + block * kBlockBytes, kBlockBytes,
                                    ub + address + (repeat * kBlocksPerRepeat + block) * size,
                                    size);
                   }
               });
}

void GatherLanes(const ApiCall& call, const VectorExtent& extent, const Operand& dst,
                 const LocalView& src, const LocalView& offsets, uint32_t base) {
    const size_t size = dst.type.size;
    Core& core = BeginCall(call, dst.type, extent.is_count_form);
    const Lanes lanes =
        extent.is_count_form ? Lanes(extent.mask.length, size) : Lanes(core, extent, size);
    if (!lanes.repeat_count) return;
    if (extent.is_count_form) {
        OverwriteMaskRegister(core);
        if (IsA2()) {
            CheckRange("count", extent.mask.length, (kMaxRepeatCount + 1) * lanes.width - 1);
        }
    }
    const OperandLayout indexes(
        lanes, {kElementType<uint32_t>, &offsets, 1, Operand::kContiguous, nullptr});
    // The offsets are read first, because they determine which part of the source is read.
    UbAccess index_access(core, PIPE_V);
    indexes.AddReads(index_access);
    index_access.Check();
    const UbRange range = GetGatheredRange(core.ub.GetData(), lanes, indexes, base, size);
    LocalView source = src;
    if (src.end && src.begin + range.end > src.end) {
        ReportFault(Severity::kWarning, "the offset %lu is past the end of src", range.end - size);
        source.end = core.ub.GetReservedSize();
    }
    UbAccess access(core, PIPE_V);
    indexes.AddReads(access);
    access.AddRead(source, range.begin, range.end - range.begin);
    RunRepeats(access, lanes, OperandLayout(lanes, dst),
               [&](const uint8_t* ub, uint64_t repeat, uint8_t* result) {
                   const auto* values =
                       reinterpret_cast<const uint32_t*>(indexes.Load(ub, repeat, nullptr));
                   for (uint32_t lane = 0; lane < lanes.GetLaneCount(repeat); ++lane) {
                       // An inactive lane, or the alternate value of an undefined one, can have any
                       // offset.
                       const uint32_t offset =
                           std::clamp<uint32_t>(base + values[lane], range.begin, range.end - size);
                       MoveBytes(result + lane * size, ub + src.begin + offset, size);
                   }
               });
}

uint64_t CompactElements(const ApiCall& call, const Operand& dst, const LocalView& src,
                         const LocalView* bits, uint8_t pattern, bool is_counter_mode,
                         uint32_t count, const AscendC::GatherMaskParams& params) {
    constexpr uint8_t kPatterns[] = {0x55, 0xaa, 0x11, 0x22, 0x44, 0x88, 0xff};
    Core& core = BeginCall(call, dst.type);
    if (!bits && (pattern < 1 || pattern > 7)) {
        AbortBlock("pattern must be from 1 to 7, got %d", pattern);
    }
    if (!Is950()) core.registers.mask = {count, 0, false, core.call};
    const size_t size = dst.type.size;
    const uint64_t length = is_counter_mode ? count : kRepeatBytes / size;
    if (!length || !params.repeatTimes) return 0;
    RequireAligned(*dst.tensor);
    RequireAligned(src);

    // Calls `visit(offset)` with the source offset of each selected element, in order.
    auto for_each_selected = [&](const uint8_t* ub, auto visit) {
        for (uint64_t repeat = 0; repeat < params.repeatTimes; ++repeat) {
            const uint8_t* const row =
                bits ? ub + bits->begin + repeat * params.src1RepeatStride * kBlockBytes : nullptr;
            for (uint64_t lane = 0; lane < length; ++lane) {
                if (!((row ? row[lane / 8] : kPatterns[pattern - 1]) >> lane % 8 & 1)) continue;
                visit(repeat * params.src0RepeatStride * kBlockBytes +
                      GetStridedOffset(lane * size, params.src0BlockStride));
            }
        }
    };
    UbAccess access(core, PIPE_V);
    for (uint64_t repeat = 0; bits && repeat < params.repeatTimes; ++repeat) {
        access.AddRead(*bits, repeat * params.src1RepeatStride * kBlockBytes, (length + 7) / 8);
    }
    uint64_t selected_count = 0, lowest = UINT64_MAX, highest = 0;
    for_each_selected(core.ub.GetData(), [&](uint64_t offset) {
        ++selected_count;
        lowest = std::min(lowest, offset);
        highest = std::max(highest, offset);
    });
    if (selected_count) access.AddRead(src, lowest, highest + size - lowest);
    const uint32_t address = access.AddWrite(*dst.tensor, 0, selected_count * size);
    access.Run([&](uint8_t* ub) {
        uint64_t index = 0;
        // The alternate value of an undefined bit can select other elements.
        for_each_selected(ub, [&](uint64_t offset) {
            if (index == selected_count) return;
            MoveBytes(ub + address + index++ * size,
                      ub + src.begin + std::clamp(offset, lowest, highest), size);
        });
    });
    return selected_count;
}

void FillProgression(const ApiCall& call, uint32_t count, const Operand& dst, const void* first,
                     const void* step) {
    const ElementType type = dst.type;
    Core& core = BeginCall(call, type);
    if (!count) return;
    RequireAligned(*dst.tensor);
    auto fill = [&](pipe_t pipe, uint64_t begin, uint64_t end) {
        UbAccess access(core, pipe);
        access.AddWrite(*dst.tensor, begin * type.size, (end - begin) * type.size);
        access.Run([&](uint8_t* ub) {
            StoreProgression(ub + dst.tensor->begin, type, first, step, begin, end);
        });
    };
    if (!IsA2()) return fill(PIPE_V, 0, count);

    // The scalar unit writes the first block, from which the vector unit computes the others.
    const uint64_t block_length = kBlockBytes / type.size;
    const bool is_arange = &call.api != &kCreateVecIndex;
    if (is_arange && count <= block_length) core.order.Synchronize({PIPE_V, PIPE_S});
    fill(PIPE_S, 0, std::min<uint64_t>(count, block_length));
    core.order.Synchronize({PIPE_S, PIPE_V});
    if (count <= block_length) return;
    OverwriteMaskRegister(core);
    fill(PIPE_V, block_length, is_arange ? RoundUp(count, block_length) : count);
    if (is_arange || count % (kRepeatBytes / type.size) == 0) {
        core.order.Synchronize({PIPE_V, PIPE_V});
    }
}

void BroadcastElements(const ApiCall& call, const Operand& dst, const uint32_t* dst_shape,
                       const LocalView& src, const uint32_t* src_shape, int rank) {
    const size_t size = dst.type.size;
    Core& core = BeginCall(call, dst.type);
    const uint64_t count = CountElements(dst_shape, rank),
                   source_count = CountElements(src_shape, rank);
    if (!count) return;
    CheckBroadcastShapes(dst_shape, src_shape, rank, size);
    RequireAligned(*dst.tensor);
    if (!Is950()) core.registers.mask = {};
    // A2 reads a single element with the scalar unit.
    if (IsA2() && source_count == 1 && count > 1) {
        core.order.Synchronize({PIPE_V, PIPE_S});
        core.order.Synchronize({PIPE_S, PIPE_V});
    }
    UbAccess access(core, PIPE_V);
    const uint32_t source = access.AddRead(src, 0, source_count * size);
    const uint32_t target = access.AddWrite(*dst.tensor, 0, count * size);
    const uint64_t row_length = dst_shape[rank - 1];
    access.Run([&](uint8_t* ub) {
        if (source_count == count) return void(memmove(ub + target, ub + source, count * size));
        for (uint64_t row = 0; row < count / row_length; ++row) {
            uint64_t remaining_index = row, index = 0, step = src_shape[rank - 1];
            for (int axis = rank - 2; axis >= 0; --axis) {
                if (src_shape[axis] != 1) index += remaining_index % dst_shape[axis] * step;
                step *= src_shape[axis];
                remaining_index /= dst_shape[axis];
            }
            uint8_t* const target_row = ub + target + row * row_length * size;
            if (src_shape[rank - 1] == 1) {
                FillElements(target_row, row_length * size, ub + source + index * size, size);
            } else {
                memmove(target_row, ub + source + index * size, row_length * size);
            }
        }
    });
    core.order.Synchronize({PIPE_V, PIPE_V});
}

}  // namespace cannpkg
