#include "undefined_bytes.h"

#include <string.h>

#include <algorithm>

namespace cannpkg {

namespace {

// NaN in every floating-point type, so it propagates through nearly all arithmetic.
constexpr uint8_t kAlternateByte = 0xff;
constexpr uint8_t kUnmodifiedDifference = kUndefinedByte ^ kAlternateByte;

bool IsZeroBlock(const uint8_t* block) {
    uint64_t words[kBlockBytes / 8];
    memcpy(words, block, sizeof words);
    return !(words[0] | words[1] | words[2] | words[3]);
}

void XorBytes(uint8_t* __restrict dst, const uint8_t* a, const uint8_t* b, UbRange range) {
    for (size_t i = range.begin; i < range.end; ++i) dst[i] = a[i] ^ b[i];
}

}  // namespace

Text FormatOrigin(const Origin& origin, const CallSites& sites) {
    const Text call = FormatCall(sites.Get(origin.site));
    switch (origin.kind) {
        case Origin::kUb: return FormatText("uninitialized UB, which %s read", call.characters);
        case Origin::kGlobalMemory:
            return FormatText("uninitialized memory in %s, which %s read", origin.span_name,
                              call.characters);
        case Origin::kOverrun:
            return FormatText("the bytes past the end of %s, which %s read", origin.span_name,
                              call.characters);
        case Origin::kPadding: return FormatText("the unspecified padding of %s", call.characters);
        case Origin::kReservedUb:
            return FormatText("the last 8 KB of UB, which %s overwrote", call.characters);
        default: return FormatText("a buffer that %s used as work space", call.characters);
    }
}

const char* GetOriginAdvice(const Origin& origin) {
    switch (origin.kind) {
        case Origin::kUb:
            return "Write the tensor before reading it, or limit the count to the written elements";
        case Origin::kGlobalMemory:
            return "Device memory is not zero: initialize it first, with InitValue in the "
                   "operator's definition, aclrtMemset, or InitGlobalMemory and SyncAll";
        case Origin::kWorkBuffer: return "Give that call a separate work buffer";
        case Origin::kReservedUb: return "Leave that part of UB unallocated";
        default:
            return "Limit the count to the valid elements, or give DataCopyPad a padding value";
    }
}

size_t UndefinedBytes::GetStorageSize(size_t ub_size) {
    return 2 * ub_size + RoundUp(ub_size / kBlockBytes * (sizeof(Origin) + sizeof(BlockState)));
}

UndefinedBytes::UndefinedBytes(uint8_t* ub, uint8_t* storage, size_t ub_size)
    : ub_(ub),
      difference_(storage),
      alternate_(difference_ + ub_size),
      origins_(reinterpret_cast<Origin*>(alternate_ + ub_size)),
      states_(reinterpret_cast<BlockState*>(origins_ + ub_size / kBlockBytes)) {}

void UndefinedBytes::Initialize(UbRange range) {
    const size_t size = range.end - range.begin;
    memset(ub_ + range.begin, kUndefinedByte, size);
    memset(difference_ + range.begin, kUnmodifiedDifference, size);
    memset(states_ + range.begin / kBlockBytes, kNeverWritten, size / kBlockBytes);
}

void UndefinedBytes::UpdateBlocks(UbRange range, const Origin* origin) {
    for (size_t block = range.begin / kBlockBytes; block * kBlockBytes < range.end; ++block) {
        if (IsZeroBlock(difference_ + block * kBlockBytes)) {
            states_[block] = kDefined;
        } else if (origin) {
            states_[block] = kHasOrigin;
            origins_[block] = *origin;
        }
    }
}

void UndefinedBytes::MarkDefined(UbRange range) {
    const UbRange undefined = FindUndefined(range);
    if (undefined.begin == undefined.end) return;
    memset(difference_ + undefined.begin, 0, range.end - undefined.begin);
    UpdateBlocks({undefined.begin, range.end}, nullptr);
}

void UndefinedBytes::Overwrite(UbRange range, const Origin& origin) {
    memset(ub_ + range.begin, kUndefinedByte, range.end - range.begin);
    memset(difference_ + range.begin, kUnmodifiedDifference, range.end - range.begin);
    UpdateBlocks(range, &origin);
}

void UndefinedBytes::MarkUndefined(UbRange range, const Origin& origin) {
    memset(difference_ + range.begin, 0x40, range.end - range.begin);
    UpdateBlocks(range, &origin);
}

UbRange UndefinedBytes::FindUndefined(UbRange range) const {
    uint8_t any_state = kDefined;
    const size_t end_block = RoundUp(range.end) / kBlockBytes;
    for (size_t block = range.begin / kBlockBytes; block < end_block; ++block) {
        any_state |= states_[block];
    }
    if (any_state == kDefined) return {range.end, range.end};

    uint32_t begin = range.begin;
    while (begin < range.end && !difference_[begin]) {
        begin = states_[begin / kBlockBytes] == kDefined ? RoundUp(begin + 1) : begin + 1;
    }
    if (begin >= range.end) return {range.end, range.end};
    const auto* end =
        static_cast<const uint8_t*>(memchr(difference_ + begin, 0, range.end - begin));
    return {begin, end ? uint32_t(end - difference_) : range.end};
}

Origin UndefinedBytes::GetOrigin(uint32_t address, CallSites::Index site) const {
    if (states_[address / kBlockBytes] == kHasOrigin) return origins_[address / kBlockBytes];
    Origin origin;
    origin.site = site;
    return origin;
}

bool UndefinedBytes::IsUnmodifiedWord(uint32_t address) const {
    uint64_t word;
    memcpy(&word, difference_ + address, sizeof word);
    return word == kUnmodifiedDifference * 0x0101'0101'0101'0101u;
}

void UndefinedBytes::FillAlternate(UbRange range) { XorBytes(alternate_, ub_, difference_, range); }

void UndefinedBytes::CompareWithAlternate(UbRange range, const Origin& origin) {
    XorBytes(difference_, ub_, alternate_, range);
    UpdateBlocks(range, &origin);
}

}  // namespace cannpkg
