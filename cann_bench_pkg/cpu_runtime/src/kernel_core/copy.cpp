// Copies between global memory and UB, and within UB.
#include "lanes.h"

namespace cannpkg {

namespace {

// A kernel may round the length of its last copy up to a multiple of 32 bytes. A copy with an
// unaligned, exact length must stay in bounds.
uint64_t GetAllowedOverrunBytes(uint64_t length) {
    return length % kBlockBytes ? 0 : kBlockBytes - 1;
}

Core& BeginCopy(const ApiCall& call, ElementType type, const BurstLayout& layout) {
    constexpr int64_t kMaxBurstCount = 4095;
    Core& core = BeginCall(call, type);
    CheckRange("blockCount", layout.count, kMaxBurstCount);
    if (&call.api == &kDataCopyPad && layout.length % type.size) {
        ReportFault(Severity::kWarning,
                    "blockLen is in bytes, and must be a multiple of the element size, %d. Got %lu",
                    type.size, layout.length);
    }
    if (layout.target_gap < 0 || layout.source_gap < -int64_t(layout.length)) {
        AbortBlock("a stride is negative");
    }
    core.scalar_unit.ForgetUndefinedRead();
    return core;
}

// Marks what a copy to `address` has taken from outside its tensor, or from uninitialized memory.
void MarkUndefinedSource(Core& core, const GlobalBursts& source, uint64_t burst, uint32_t address) {
    uint8_t* const begin = source.GetBurst(burst);
    uint8_t* const end = begin + source.GetValidLength(burst);
    auto clobber = [&](const uint8_t* first, const uint8_t* last, Origin::Kind kind) {
        core.ub.Clobber({uint32_t(address + (first - begin)), uint32_t(address + (last - begin))},
                        {kind, false, true, core.GetSite(), source.span->name});
    };
    if (end != begin + source.length) clobber(end, begin + source.length, Origin::kOverrun);
    for (StridedRange run = FindUninitialized(*source.span, begin, end); run.length;
         run = FindUninitialized(*source.span, run.GetEnd(), end)) {
        clobber(run.begin, run.GetEnd(), Origin::kGlobalMemory);
    }
}

// Records what a copy from `address` has stored of undefined UB.
void TrackUndefinedSource(Core& core, ElementType type, const GlobalBursts& target, uint64_t burst,
                          uint32_t address) {
    const UndefinedBytes& undefined_bytes = *core.ub.GetUndefinedBytes();
    const UbRange source{address, uint32_t(address + target.GetValidLength(burst))};
    for (UbRange run = undefined_bytes.FindUndefined(source); run.begin != run.end;
         run = undefined_bytes.FindUndefined({run.end, source.end})) {
        uint8_t* const begin = target.GetBurst(burst) + (run.begin - address);
        const Origin origin = undefined_bytes.GetOrigin(run.begin, core.GetSite());
        // Memory that was never written stays recognizable, for a later copy or launch.
        for (uint32_t offset = -uintptr_t(begin) % 8; run.begin + offset + 8 <= run.end;
             offset += 8) {
            if (undefined_bytes.IsUnmodifiedWord(run.begin + offset)) {
                memcpy(begin + offset, &kUninitializedWord, 8);
            }
        }
        // So does a computed value in the workspace. An integer may be a mask with defined bits.
        const uint32_t first = RoundUp(run.begin, 4), last = run.end / 4 * 4;
        if (origin.is_certain && !target.span->is_output && !IsInteger(type) && first < last) {
            FillUninitialized(begin + (first - run.begin), last - first);
        }
        // Copying the unused rest of a tensor along with its results is common, and harmless if
        // the caller ignores it.
        const bool is_partial = target.count > 1 || run.end - run.begin < source.end - source.begin;
        core.GetLog().undefined_stores.Add(
            core, *target.span, begin, run.end - run.begin, origin,
            is_partial && !origin.is_computed ? Severity::kWarning : Severity::kError);
    }
}

void CombineAtomically(const Registers& registers, uint8_t* dst, const uint8_t* src,
                       uint64_t size) {
    const ElementType type = registers.atomic_type;
    for (uint64_t offset = 0; offset < size; offset += kRepeatBytes) {
        const uint64_t part_size = std::min(kRepeatBytes, size - offset);
        alignas(kBlockBytes) OperandLayout::Buffer previous = {}, result;
        memcpy(previous, dst + offset, part_size);
        ApplyOperation(*registers.atomic, type, type, result, previous, src + offset, nullptr,
                       (part_size + type.size - 1) / type.size);
        memcpy(dst + offset, result, part_size);
    }
}

// An update of uninitialized memory leaves it uninitialized.
void UpdateAtomically(Core& core, const CannpkgSpan& span, uint8_t* dst, const uint8_t* src,
                      uint64_t size) {
    uint8_t* const end = dst + size;
    for (uint8_t* position = dst; position < end;) {
        const StridedRange run = core.are_checks_enabled ? FindUninitialized(span, position, end)
                                                         : StridedRange{end, 0, 0, 1};
        CombineAtomically(core.registers, position, src + (position - dst), run.begin - position);
        if (run.length) {
            core.GetLog().undefined_stores.Add(
                core, span, run.begin, run.length,
                {Origin::kGlobalMemory, true, true, core.GetSite(), span.name}, Severity::kError);
        }
        position = run.GetEnd();
    }
}

void StoreBursts(Core& core, const GlobalBursts& target, const uint8_t* source,
                 uint64_t source_stride) {
    const bool is_atomic = core.registers.atomic;
    // Rounding depends on the order of additions, so blocks update memory in a fixed order.
    if (is_atomic) core.launch.WaitForLowerBlocks(core.block);
    core.global_accesses.Track(core, PIPE_MTE3,
                               is_atomic ? AccessKind::kAtomicWrite : AccessKind::kWrite, target,
                               source, source_stride);
    for (uint64_t burst = 0; burst < target.count; ++burst) {
        const uint8_t* const data = source + burst * source_stride;
        if (is_atomic) {
            UpdateAtomically(core, *target.span, target.GetBurst(burst), data,
                             target.GetValidLength(burst));
        } else {
            memcpy(target.GetBurst(burst), data, target.GetValidLength(burst));
            MarkInitialized(*target.span, target.GetBurst(burst), target.GetValidLength(burst));
        }
    }
}

// To fill global memory, the device writes `chunk` to unallocated UB and copies that out.
void StageFillValue(Core& core, const uint8_t* chunk, uint64_t size) {
    if (!core.registers.live_pipe_count) return core.order.Synchronize({PIPE_V, PIPE_MTE3});
    const LocalView unallocated = core.registers.pipe->GetUnallocatedRange();
    if (!unallocated.length) {
        ReportFault(Severity::kError,
                    "needs a temporary buffer, but InitBuffer has taken all of UB. Leave some "
                    "unallocated");
    }
    size = std::min<uint64_t>(size, unallocated.length);
    uint64_t word;
    memcpy(&word, chunk, sizeof word);
    // Writing the same value again does not disturb the copy of an earlier fill.
    if (core.registers.fill_word != word) {
        UbAccess write(core, PIPE_V);
        write.AddWrite(unallocated, 0, size);
        write.CheckPipeOrder();
    }
    core.registers.fill_word = word;
    core.order.Synchronize({PIPE_V, PIPE_MTE3});
    UbAccess read(core, PIPE_MTE3);
    read.AddRead(unallocated, 0, size);
    read.CheckPipeOrder();
}

}  // namespace

BurstLayout MakeBurstLayout(const ApiCall& call, uint64_t length) {
    if (length % kBlockBytes) {
        BeginCall({call.api.name, call.location});
        ReportFault(Severity::kError,
                    "%lu bytes is not aligned to %lu, and the device would drop the last %lu "
                    "bytes. Round the count up, or use DataCopyPad",
                    length, kBlockBytes, length % kBlockBytes);
    }
    return {1, length - length % kBlockBytes, 0, 0};
}

BurstLayout MakeBurstLayout(const AscendC::DataCopyParams& params) {
    constexpr int64_t kUnit = kBlockBytes;
    return {params.blockCount, params.blockLen * kBlockBytes, params.srcStride * kUnit,
            params.dstStride * kUnit};
}

void CopyBursts(const ApiCall& call, ElementType type, const LocalView& dst, const GlobalView& src,
                const BurstLayout& layout, const Padding& padding) {
    Core& core = BeginCopy(call, type, layout);
    if (padding.value) SetPaddingValue(padding.value, type.size);
    if (!layout.length || !layout.count) return;
    RequireAligned(dst);
    const uint64_t left = padding.left * type.size, right = padding.right * type.size;
    if (left > kBlockBytes || right > kBlockBytes) {
        AbortBlock("padding must be at most %lu bytes per side, got %lu (left) and %lu (right)",
                   kBlockBytes, left, right);
    }
    const uint64_t padded_length = RoundUp(left + layout.length + right);
    const uint64_t target_stride = padded_length + layout.target_gap;
    UbAccess access(core, PIPE_MTE2);
    for (uint64_t burst = 0; burst < layout.count; ++burst) {
        access.AddWrite(dst, burst * target_stride, padded_length);
    }
    const GlobalBursts source =
        ResolveGlobalBursts(src, 0, layout.length, layout.length + layout.source_gap, layout.count,
                            GetAllowedOverrunBytes(layout.length));
    core.global_accesses.Track(core, PIPE_MTE2, AccessKind::kRead, source);

    // Without requested padding, the device fills the last block with the burst's first element.
    const bool has_padding = left + right > 0;
    const uint64_t padding_value = core.registers.padding_value.value_or(0);
    access.Run([&](uint8_t* ub) {
        for (uint64_t burst = 0; burst < layout.count; ++burst) {
            uint8_t* const data = ub + dst.begin + burst * target_stride + left;
            const uint64_t valid_length = source.GetValidLength(burst);
            memcpy(data, source.GetBurst(burst), valid_length);
            if (valid_length == padded_length) continue;
            memset(data + valid_length, kUndefinedByte, layout.length - valid_length);
            const void* value = has_padding ? static_cast<const void*>(&padding_value) : data;
            FillElements(data - left, left, value, type.size);
            FillElements(data + layout.length, padded_length - left - layout.length, value,
                         type.size);
        }
    });
    for (uint64_t burst = 0; core.ub.GetUndefinedBytes() && burst < layout.count; ++burst) {
        const uint32_t begin = dst.begin + burst * target_stride, data = begin + left;
        MarkUndefinedSource(core, source, burst, data);
        if (!has_padding || core.registers.padding_value) continue;
        const Origin origin{Origin::kPadding, false, true, core.GetSite()};
        core.ub.Clobber({begin, data}, origin);
        core.ub.Clobber({uint32_t(data + layout.length), uint32_t(begin + padded_length)}, origin);
    }
}

void CopyBursts(const ApiCall& call, ElementType type, const GlobalView& dst, const LocalView& src,
                const BurstLayout& layout) {
    Core& core = BeginCopy(call, type, layout);
    if (!layout.length || !layout.count) return;
    RequireAligned(src);
    const uint64_t source_stride = RoundUp(layout.length) + layout.source_gap;
    UbAccess access(core, PIPE_MTE3);
    for (uint64_t burst = 0; burst < layout.count; ++burst) {
        access.AddRead(src, burst * source_stride, layout.length);
    }
    const GlobalBursts target =
        ResolveGlobalBursts(dst, 0, layout.length, layout.length + layout.target_gap, layout.count,
                            GetAllowedOverrunBytes(layout.length));
    access.Run(
        [&](const uint8_t* ub) { StoreBursts(core, target, ub + src.begin, source_stride); });
    for (uint64_t burst = 0; core.ub.GetUndefinedBytes() && burst < layout.count; ++burst) {
        TrackUndefinedSource(core, type, target, burst, src.begin + burst * source_stride);
    }
}

void CopyBursts(const ApiCall& call, ElementType type, const LocalView& dst, const LocalView& src,
                const BurstLayout& layout) {
    Core& core = BeginCopy(call, type, layout);
    if (!layout.length || !layout.count) return;
    RequireAligned(dst);
    RequireAligned(src);
    const uint64_t target_stride = layout.length + layout.target_gap,
                   source_stride = layout.length + layout.source_gap;
    UbAccess access(core, PIPE_V);
    for (uint64_t burst = 0; burst < layout.count; ++burst) {
        access.AddRead(src, burst * source_stride, layout.length);
        access.AddWrite(dst, burst * target_stride, layout.length);
    }
    access.Run([&](uint8_t* ub) {
        for (uint64_t burst = 0; burst < layout.count; ++burst) {
            memmove(ub + dst.begin + burst * target_stride, ub + src.begin + burst * source_stride,
                    layout.length);
        }
    });
}

void FillGlobal(const ApiCall& call, ElementType type, const GlobalView& dst, uint64_t count,
                const void* value) {
    constexpr uint64_t kChunkBytes = 8160;
    Core& core = BeginCall(call, type);
    if (!count) return;
    const uint64_t size = count * type.size;
    const GlobalBursts target =
        ResolveGlobalBursts(dst, 0, size, size, 1, GetAllowedOverrunBytes(size));
    if (!Is950()) core.registers.mask = {};
    uint8_t* const chunk = core.GetScratch<uint8_t>(kChunkBytes);
    FillElements(chunk, kChunkBytes, value, type.size);
    StageFillValue(core, chunk, std::min(size, kChunkBytes));
    const uint64_t chunk_count = size / kChunkBytes, rest_size = size % kChunkBytes;
    if (chunk_count) {
        StoreBursts(core, {{target.begin, kChunkBytes, kChunkBytes, chunk_count}, target.span},
                    chunk, 0);
    }
    if (rest_size) {
        StoreBursts(core, {{target.GetEnd() - rest_size, rest_size, rest_size, 1}, target.span},
                    chunk, 0);
    }
    if (&call.api != &kInitOutput) core.order.Synchronize({PIPE_MTE3, PIPE_MTE3});
}

void SetPaddingValue(const void* value, size_t size) {
    uint64_t bits = 0;
    MoveBytes(&bits, value, std::min(size, sizeof bits));
    current_core->registers.padding_value = bits;
}

void SetAtomic(const ApiCall& call, ElementType type) {
    Registers& registers = BeginCall(call, type).registers;
    RequireNumeric(type);
    if (call.api.operation) registers.atomic = call.api.operation;
    registers.atomic_type = type;
}

}  // namespace cannpkg

void AscendC::SetAtomicNone() { cannpkg::current_core->registers.atomic = nullptr; }
