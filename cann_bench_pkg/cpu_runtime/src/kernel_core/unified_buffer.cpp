#include "core.h"

namespace cannpkg {

UnifiedBuffer::UnifiedBuffer(uint32_t size)
    : size_(size),
      memory_(capacity_),
      shadow_(UndefinedBytes::GetStorageSize(capacity_) + AccessHistory::GetStorageSize(capacity_)),
      undefined_bytes_(data_, shadow_.GetData(), capacity_),
      history_(shadow_.GetData() + UndefinedBytes::GetStorageSize(capacity_), capacity_) {}

void UnifiedBuffer::Reset(bool tracks_undefined_bytes) {
    reserved_size_ = 0;
    is_tracking_ = tracks_undefined_bytes;
    undefined_bytes_.Initialize({size_, uint32_t(capacity_)});
}

void UnifiedBuffer::Reserve(uint64_t end) {
    if (end <= reserved_size_) return;
    undefined_bytes_.Initialize({reserved_size_, uint32_t(end)});
    reserved_size_ = end;
}

UbAccess::UbAccess(Core& core, pipe_t pipe) : core_(core), ub_(core.ub), pipe_(pipe) {
    ub_.reads_.clear();
    ub_.writes_.clear();
}

uint32_t UbAccess::AddRange(std::vector<UbRange>& ranges, const LocalView& tensor, uint64_t offset,
                            uint64_t size) {
    const uint32_t begin = ResolveUbRange(tensor, offset, size);
    const uint32_t end = begin + size;
    if (!ranges.empty() && ranges.back().begin <= begin && begin <= ranges.back().end) {
        ranges.back().end = std::max(ranges.back().end, end);
    } else if (size) {
        ranges.push_back({begin, end});
    }
    return begin;
}

void UbAccess::AddScalar(const void* value, size_t size) {
    has_undefined_scalar_ |= core_.scalar_unit.TakeOrigin(value, size, origin_);
}

void UbAccess::CheckPipeOrder() {
    if (!core_.are_checks_enabled) return;
    AccessHistory& history = ub_.history_;
    history.CheckRaces(core_.order, core_.sites, {core_.call, pipe_, false}, ub_.reads_);
    history.CheckRaces(core_.order, core_.sites, {core_.call, pipe_, true}, ub_.writes_);
    // Auto-sync orders all later calls after the scalar unit's.
    if (pipe_ == PIPE_S && kHasAutoSync) return;
    const CallSites::Index site = core_.GetSite();
    history.Record(pipe_, false, core_.order.GetTime(), site, ub_.reads_);
    history.Record(pipe_, true, core_.order.GetTime(), site, ub_.writes_);
}

uint8_t* UbAccess::Begin() {
    CheckPipeOrder();
    UndefinedBytes* undefined_bytes = ub_.GetUndefinedBytes();
    if (!undefined_bytes || ub_.writes_.empty() || has_undefined_scalar_) return ub_.data_;

    for (const UbRange range : ub_.reads_) {
        const UbRange undefined = undefined_bytes->FindUndefined(range);
        if (undefined.begin == undefined.end) continue;
        reads_undefined_bytes_ = true;
        origin_ = undefined_bytes->GetOrigin(undefined.begin, core_.GetSite());
        origin_.is_computed = true;
        break;
    }
    if (!reads_undefined_bytes_) return ub_.data_;
    for (const UbRange range : ub_.reads_) undefined_bytes->FillAlternate(range);
    for (const UbRange range : ub_.writes_) undefined_bytes->FillAlternate(range);
    return undefined_bytes->GetAlternateUb();
}

uint8_t* UbAccess::Advance(const uint8_t* finished_ub) {
    if (finished_ub != ub_.data_) return ub_.data_;
    UndefinedBytes* undefined_bytes = ub_.GetUndefinedBytes();
    if (!undefined_bytes) return nullptr;
    for (const UbRange range : ub_.writes_) {
        if (has_undefined_scalar_) {
            undefined_bytes->MarkUndefined(range, origin_);
        } else if (reads_undefined_bytes_) {
            undefined_bytes->CompareWithAlternate(range, origin_);
        } else {
            undefined_bytes->MarkDefined(range);
        }
    }
    return nullptr;
}

uint32_t ResolveUbRange(const LocalView& tensor, uint64_t offset, uint64_t size) {
    const uint64_t available_size = tensor.begin < tensor.end ? tensor.end - tensor.begin : 0;
    if (offset > available_size || size > available_size - offset) {
        if (!tensor.end) AbortBlock("a LocalTensor is not allocated. Get it from a TQue or a TBuf");
        AbortBlock("access exceeds the end of a LocalTensor of %lu bytes", available_size);
    }
    if (tensor.buffer && tensor.buffer->state == BufferState::kFreed) {
        ReportFault(Severity::kError,
                    "a tensor is used after FreeTensor at %s, so the next copy may overwrite it. "
                    "Free it after its last use",
                    FormatLocation(tensor.buffer->state_location).characters);
    }
    return tensor.begin + offset;
}

void RequireAligned(const LocalView& tensor, uint64_t unit) {
    if (tensor.begin % unit) {
        AbortBlock("a LocalTensor starts at UB address %lu, which is not aligned to %lu bytes",
                   tensor.begin, unit);
    }
}

uint8_t* ExposeUbAddress(uint64_t address) {
    current_core->ub.StopTracking();
    return current_core->ub.GetData() + address;
}

LocalView SliceUb(const LocalView& tensor, uint64_t offset) {
    const uint32_t length = offset < tensor.length ? tensor.length - offset : 0;
    return {tensor.begin + offset, tensor.end, length, tensor.buffer};
}

LocalView ReserveUb(const Call& call, uint64_t address, uint64_t size) {
    UnifiedBuffer& ub = BeginCall(call).ub;
    const uint64_t end = RoundUp(address + size);
    if (end > ub.GetSize()) {
        AbortBlock("requires %lu bytes of UB in total, but this SoC has %u", end, ub.GetSize());
    }
    ub.Reserve(end);
    return {address, end, uint32_t(size), nullptr};
}

}  // namespace cannpkg
