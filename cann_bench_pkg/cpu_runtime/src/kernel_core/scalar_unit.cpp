#include "core.h"

namespace cannpkg {

namespace {

// Of an element that is larger than 8 bytes, only the first 8 are compared.
uint64_t LoadBits(const void* value, size_t size) {
    uint64_t bits = 0;
    MoveBytes(&bits, value, std::min(size, sizeof bits));
    return bits;
}

GlobalBursts ResolveElement(const GlobalView& tensor, uint64_t index, size_t size) {
    return ResolveGlobalBursts(tensor, index * size, size, size, 1, kBlockBytes - 1);
}

void Load(Core& core, const LocalView& tensor, uint64_t index, void* value, size_t size) {
    UbAccess access(core, PIPE_S);
    const uint32_t address = access.AddRead(tensor, index * size, size);
    access.Run([&](const uint8_t* ub) { MoveBytes(value, ub + address, size); });
    if (const UndefinedBytes* undefined_bytes = core.ub.GetUndefinedBytes()) {
        const UbRange range = undefined_bytes->FindUndefined({address, uint32_t(address + size)});
        // If only a part is undefined, such as in a word of a bit mask, that is likely not used.
        if (range.end - range.begin <= size / 2) return;
        core.scalar_unit.NoteUndefinedRead(value, size,
                                           undefined_bytes->GetOrigin(range.begin, core.GetSite()));
    }
}

void Store(Core& core, const LocalView& tensor, uint64_t index, const void* value, size_t size) {
    UbAccess access(core, PIPE_S);
    const uint32_t address = access.AddWrite(tensor, index * size, size);
    access.AddScalar(value, size);
    access.Run([&](uint8_t* ub) { MoveBytes(ub + address, value, size); });
}

void Load(Core& core, const GlobalView& tensor, uint64_t index, void* value, size_t size) {
    const GlobalBursts element = ResolveElement(tensor, index, size);
    core.global_accesses.Track(core, PIPE_S, AccessKind::kRead, element);
    const bool is_overrun = element.GetValidLength(0) < size;
    if (is_overrun) {
        FillUninitialized(value, size);
    } else {
        MoveBytes(value, element.begin, size);
    }
    if (!core.are_checks_enabled) return;
    if (!is_overrun && core.launch.IsWritable(*element.span)) {
        core.scalar_unit.CheckCachedRead(core, element.begin, size);
    }
    if (is_overrun || FindUninitialized(*element.span, element.begin, element.GetEnd()).length) {
        const auto kind = is_overrun ? Origin::kOverrun : Origin::kGlobalMemory;
        core.scalar_unit.NoteUndefinedRead(value, size,
                                           {kind, false, true, core.GetSite(), element.span->name});
    }
}

void Store(Core& core, const GlobalView& tensor, uint64_t index, const void* value, size_t size) {
    const GlobalBursts element = ResolveElement(tensor, index, size);
    Origin origin;
    const bool is_undefined = core.scalar_unit.TakeOrigin(value, size, origin);
    if (element.GetValidLength(0) < size) return;
    core.global_accesses.Track(core, PIPE_S, AccessKind::kScalarWrite, element,
                               static_cast<const uint8_t*>(value));
    MoveBytes(element.begin, value, size);
    MarkInitialized(*element.span, element.begin, size);
    core.scalar_unit.InvalidateCachedReads(element.begin, size);
    if (is_undefined) {
        core.GetLog().undefined_stores.Add(core, *element.span, element.begin, size, origin,
                                           Severity::kError);
    }
}

template <class View>
void CompleteAccess(Core& core, const View& tensor, const ScalarUnit::Reference& reference) {
    uint64_t bits = LoadBits(reference.address, reference.size);
    if (bits != reference.previous_value) {
        Store(core, tensor, reference.index, reference.address, reference.size);
    } else if (reference.size <= sizeof bits) {
        Load(core, tensor, reference.index, &bits, reference.size);
    }
}

}  // namespace

void ScalarUnit::NoteUndefinedRead(const void* value, size_t size, const Origin& origin) {
    undefined_value_ = LoadBits(value, size);
    undefined_size_ = size;
    undefined_origin_ = origin;
}

bool ScalarUnit::TakeOrigin(const void* value, size_t size, Origin& origin) {
    if (!undefined_size_) return false;
    origin = undefined_origin_;
    origin.is_computed = true;
    origin.is_certain &= size == undefined_size_ && LoadBits(value, size) == undefined_value_;
    ForgetUndefinedRead();
    return true;
}

void ScalarUnit::CheckCachedRead(Core& core, const uint8_t* address, size_t size) {
    CachedRead& cached = cached_reads_[uintptr_t(address) / 8 % kCachedReadCount];
    const uint64_t value = LoadBits(address, size);
    if (cached.address == address && cached.size == size && cached.value != value) {
        ReportFault(Severity::kWarning,
                    "a copy or another block has changed the element since %s read it, but the "
                    "data cache may still hold the old value. Call DataCacheCleanAndInvalid first",
                    FormatCall(core.sites.Get(cached.site)).characters);
    }
    cached = {address, value, uint32_t(size), core.GetSite()};
}

void ScalarUnit::InvalidateCachedReads(const uint8_t* begin, size_t size) {
    const uintptr_t first_word = uintptr_t(begin) / 8;
    const size_t word_count = begin ? (uintptr_t(begin) % 8 + size + 7) / 8 : kCachedReadCount;
    for (size_t i = 0; i < word_count; ++i) cached_reads_[(first_word + i) % kCachedReadCount] = {};
}

void* ScalarUnit::BeginReference(const Reference& reference) {
    reference_ = reference;
    reference_.previous_value = LoadBits(reference.address, reference.size);
    return reference.address;
}

void ScalarUnit::CompleteReference(Core& core) {
    const Reference reference = reference_;
    reference_.address = nullptr;
    core.call = reference.call;
    if (reference.global.base) {
        CompleteAccess(core, reference.global, reference);
    } else {
        CompleteAccess(core, reference.local, reference);
    }
}

template <class View>
void LoadElement(const Call& call, const View& tensor, uint64_t index, void* value, size_t size) {
    Load(BeginCall(call), tensor, index, value, size);
}
template void LoadElement(const Call&, const LocalView&, uint64_t, void*, size_t);
template void LoadElement(const Call&, const GlobalView&, uint64_t, void*, size_t);

template <class View>
void StoreElement(const Call& call, const View& tensor, uint64_t index, const void* value,
                  size_t size) {
    Store(BeginCall(call), tensor, index, value, size);
}
template void StoreElement(const Call&, const LocalView&, uint64_t, const void*, size_t);
template void StoreElement(const Call&, const GlobalView&, uint64_t, const void*, size_t);

void* ReferenceElement(const Call& call, const LocalView& tensor, uint64_t index, size_t size) {
    Core& core = BeginCall(call);
    const uint32_t address = ResolveUbRange(tensor, index * size, size);
    // A write could go unnoticed if it stores the value that a small, undefined element happens to
    // hold, or if it changes only the bytes of a large element that are not compared.
    UndefinedBytes* undefined_bytes = core.ub.GetUndefinedBytes();
    if (undefined_bytes && (size < 4 || size > 8)) {
        undefined_bytes->MarkDefined({address, uint32_t(address + size)});
    }
    // The buffer's pool may be destroyed before the next call.
    const LocalView view{tensor.begin, tensor.end, tensor.length, nullptr};
    return core.scalar_unit.BeginReference(
        {call, view, {}, index, size, core.ub.GetData() + address, 0});
}

void* ReferenceElement(const Call& call, const GlobalView& tensor, uint64_t index, size_t size) {
    ScalarUnit& unit = BeginCall(call).scalar_unit;
    const GlobalBursts element = ResolveElement(tensor, index, size);
    uint8_t* address = element.begin;
    if (element.GetValidLength(0) < size) {
        if (size > sizeof unit.overrun_element) {
            ResolveGlobalBursts(tensor, index * size, size, size, 1, 0);
        }
        address = unit.overrun_element;
        FillUninitialized(address, size);
    }
    return unit.BeginReference({call, {}, tensor, index, size, address, 0});
}

}  // namespace cannpkg
