// Element-wise APIs, high-level math and casts.
#include "lanes.h"
#include "operations.h"

namespace cannpkg {

namespace {

size_t GetLargerElementSize(const Operand& a, const Operand& b) {
    return std::max(a.type.size, b.type.size);
}

// Bitwise operations take the bit patterns of any type. On A2 and A3, the count of And and Or is
// in 16-bit elements for every element type.
ElementType GetComputedType(const Operation& operation, const VectorExtent& extent,
                            ElementType type) {
    if (operation.on_double) return type;
    const bool is_and_or = &operation == &operations::kAnd || &operation == &operations::kOr;
    if (is_and_or && IsA2() && extent.is_count_form) return kElementType<uint16_t>;
    return IsInteger(type) ? type : ElementType{ElementKind::kUnsigned, type.size};
}

void CheckShift(const Operation& operation, const Operand& shift) {
    if (operation.on_double || !shift.scalar) return;
    const int64_t bit_count = LoadOneElement<int64_t>(shift.type, shift.scalar);
    if (&operation == &operations::kXor ||
        (bit_count >= 0 && (Is950() || bit_count <= 8 * shift.type.size))) {
        return;
    }
    ReportFault(Severity::kWarning, "the shift must be from 0 to %d, got %ld", 8 * shift.type.size,
                bit_count);
}

void RunElementwise(Core& core, const Operation& operation, const VectorExtent& extent, Operand dst,
                    Operand a, Operand b) {
    const bool is_binary = b.type.size;
    for (Operand* operand : {&dst, &a, &b}) {
        operand->type = GetComputedType(operation, extent, operand->type);
    }
    RequireNumeric(dst.type);
    if (IsInteger(dst.type) != IsInteger(a.type) || dst.type.size < a.type.size ||
        (IsInteger(dst.type) && !operation.on_integer)) {
        AbortBlock("cannot compute %s from %s", GetTypeName(dst.type), GetTypeName(a.type));
    }
    CheckShift(operation, b);

    const Lanes lanes(core, extent, dst.type.size);
    const OperandLayout target(lanes, dst), first(lanes, a), second(lanes, b);
    UbAccess access(core, PIPE_V);
    first.AddReads(access);
    if (is_binary) second.AddReads(access);
    if (operation.reads_target) target.AddReads(access);
    target.CheckOverlap(first);
    target.CheckOverlap(second);
    RunRepeats(access, lanes, target, [&](const uint8_t* ub, uint64_t repeat, uint8_t* result) {
        alignas(kBlockBytes) OperandLayout::Buffer buffers[3];
        ApplyOperation(operation, target.type, first.type, result,
                       first.Load(ub, repeat, buffers[0]),
                       is_binary ? second.Load(ub, repeat, buffers[1]) : nullptr,
                       operation.reads_target ? target.Load(ub, repeat, buffers[2]) : nullptr,
                       lanes.GetLaneCount(repeat));
    });
}

// Checks that a high-level API has a temporary buffer, and overwrites the start of it.
void UseTemporaryBuffer(Core& core, const LocalView* temporary) {
    if (!temporary && !core.registers.live_pipe_count) {
        return ReportFault(
            Severity::kWarning,
            "takes its temporary buffer from a TPipe, and there is none. Pass a temporary buffer");
    }
    const LocalView buffer = temporary ? *temporary : core.registers.pipe->GetUnallocatedRange();
    if (buffer.begin + kBlockBytes > buffer.end) {
        return ReportFault(Severity::kError,
                           temporary ? "the temporary buffer is empty. Allocate the size that the "
                                       "API's Get...MaxMinTmpSize returns"
                                     : "needs a temporary buffer, but InitBuffer has taken all of "
                                       "UB. Leave some unallocated, or pass a temporary buffer");
    }
    UbAccess access(core, PIPE_V);
    const uint32_t address = access.AddWrite(buffer, 0, kBlockBytes);
    access.CheckPipeOrder();
    if (!temporary) return;
    core.ub.Clobber({address, uint32_t(address + kBlockBytes)},
                    {Origin::kWorkBuffer, true, true, core.GetSite()});
}

}  // namespace

void ApplyElementwise(const ApiCall& call, const VectorExtent& extent, const Operand& dst,
                      const Operand& a, const Operand& b) {
    RunElementwise(BeginCall(call, dst.type, extent.is_count_form), *call.api.operation, extent,
                   dst, a, b);
}

void ApplyMathFunction(const ApiCall& call, uint32_t count, const LocalView* temporary,
                       const Operand& dst, const Operand& a, const Operand& b) {
    Core& core = BeginCall(call, dst.type);
    if (!count) return;
    if (IsA2() && call.api.flags & kForbidsInPlace) {
        // For half, Fmod converts its sources into the temporary buffer first.
        const bool is_safe = &call.api == &kFmod && dst.type.size == 2;
        for (const LocalView* source : {a.tensor, b.tensor}) {
            if (is_safe || !source || source->begin != dst.tensor->begin) continue;
            ReportFault(Severity::kError,
                        "dst is also a source, which %s overwrites before it has finished with it. "
                        "Use a separate tensor",
                        GetSocName());
        }
    }
    const bool needs_temporary = IsA2() && call.api.flags & kNeedsTemporary;
    auto is_temporary = [&](const LocalView* tensor) {
        return temporary && tensor && tensor->begin == temporary->begin;
    };
    if (needs_temporary &&
        (is_temporary(dst.tensor) || is_temporary(a.tensor) || is_temporary(b.tensor))) {
        ReportFault(Severity::kWarning,
                    "an operand is also the temporary buffer, which the device does not support");
    } else if (needs_temporary) {
        UseTemporaryBuffer(core, temporary);
    }
    // The API is several instructions with barriers between them. The first reads the sources.
    const Lanes lanes(count, dst.type.size);
    UbAccess first_access(core, PIPE_V);
    for (const Operand* source : {&a, &b}) {
        if (source->tensor) OperandLayout(lanes, *source).AddReads(first_access);
    }
    first_access.Check();
    core.order.Synchronize({PIPE_V, PIPE_V});
    RunElementwise(core, *call.api.operation, count, dst, a, b);
}

void AssignElements(const ApiCall& call, const VectorExtent& extent, const Operand& dst,
                    const Operand& src) {
    Core& core = BeginCall(call, dst.type, extent.is_count_form);
    const Lanes lanes(core, extent, dst.type.size);
    const OperandLayout target(lanes, dst), source(lanes, src);
    UbAccess access(core, PIPE_V);
    source.AddReads(access);
    RunRepeats(access, lanes, target, [&](const uint8_t* ub, uint64_t repeat, uint8_t* result) {
        memmove(result, source.Load(ub, repeat, result), kRepeatBytes);
    });
}

void ConvertElements(SourceLocation location, RoundMode mode, const VectorExtent& extent,
                     const Operand& dst, const Operand& src) {
    Core& core = BeginCall({"Cast", location});
    RequireNumeric(dst.type);
    RequireNumeric(src.type);
    CheckCast(mode, dst.type, src.type);
    const bool is_scaled = dst.type == kElementType<half> && src.type == kElementType<int32_t>;
    if (is_scaled && !core.registers.deq_scale && !Is950()) {
        ReportFault(Severity::kWarning,
                    "from int32_t to half, the device multiplies by the scale that an earlier "
                    "kernel left. Call SetDeqScale first");
    }
    const double scale = core.registers.deq_scale.value_or(1);

    const Lanes lanes(core, extent, GetLargerElementSize(dst, src));
    const OperandLayout target(lanes, dst), source(lanes, src);
    UbAccess access(core, PIPE_V);
    source.AddReads(access);
    target.CheckOverlap(source);
    RunRepeats(access, lanes, target, [&](const uint8_t* ub, uint64_t repeat, uint8_t* result) {
        alignas(kBlockBytes) OperandLayout::Buffer buffer;
        const uint8_t* const elements = source.Load(ub, repeat, buffer);
        const size_t count = lanes.GetLaneCount(repeat);
        if (!is_scaled) return ConvertLanes(mode, dst.type, result, src.type, elements, count);
        double values[kMaxLanes];
        WidenLanes(src.type, elements, values, count);
        FOR_EACH_LANE (i, count) values[i] *= scale;
        NarrowLanes(dst.type, values, result, count);
    });
}

void ConvertScalar(const Call& call, RoundMode mode, ElementType target, void* dst,
                   ElementType source, const void* src) {
    BeginCall(call);
    RequireNumeric(target);
    RequireNumeric(source);
    CheckScalarCast(mode, target, source);
    uint64_t values[kLaneGroup] = {}, results[kLaneGroup];
    memcpy(values, src, source.size);
    ConvertLanes(mode, target, results, source, values, 1);
    memcpy(dst, results, target.size);
}

}  // namespace cannpkg

void AscendC::SetDeqScale(half scale) { cannpkg::current_core->registers.deq_scale = scale; }
