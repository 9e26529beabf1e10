// Copies between global memory and UB.
#pragma once

#include "tensor.h"

namespace AscendC {

// For DataCopy, lengths and gaps are in 32-byte blocks. For DataCopyPad, the length and a gap in
// global memory are in bytes.
struct DataCopyParams {
    DataCopyParams() {}
    DataCopyParams(uint16_t count, uint16_t length, uint16_t source_gap, uint16_t target_gap)
        : blockCount(count), blockLen(length), srcStride(source_gap), dstStride(target_gap) {}

    uint16_t blockCount = 1;
    uint16_t blockLen = 0;
    union {
        uint16_t srcStride = 0, srcGap;
    };
    union {
        uint16_t dstStride = 0, dstGap;
    };
};

struct DataCopyExtParams {
#if __NPU_ARCH__ == 3510
    using Gap = int64_t;
#else
    using Gap = uint32_t;
#endif

    DataCopyExtParams() {}
    DataCopyExtParams(uint16_t count, uint32_t length, Gap source_gap, Gap target_gap, uint32_t)
        : blockCount(count), blockLen(length), srcStride(source_gap), dstStride(target_gap) {}

    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    Gap srcStride = 0;
    Gap dstStride = 0;
    uint32_t rsv = 0;
};

template <class T>
struct DataCopyPadExtParams {
    DataCopyPadExtParams() {}
    DataCopyPadExtParams(bool pad, uint8_t left, uint8_t right, T value)
        : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(value) {}

    bool isPad = false;
    uint8_t leftPadding = 0;
    uint8_t rightPadding = 0;
    T paddingValue{};
};

// paddingValue holds the bit pattern of an element.
using DataCopyPadParams = DataCopyPadExtParams<uint64_t>;

}  // namespace AscendC

namespace cannpkg {

// Contiguous byte ranges (bursts) and the gaps between them. In UB, a gap starts after the burst
// has been padded to a multiple of 32 bytes.
struct BurstLayout {
    uint32_t count;
    uint64_t length;
    int64_t source_gap, target_gap;
};

struct Padding {
    uint32_t left, right;
    const void* value;  // If null, the padding is the last value that was set.
};

extern const Api kDataCopy, kDataCopyPad, kInitGlobalMemory, kFill, kInitOutput;
extern const Api kSetAtomicAdd, kSetAtomicMax, kSetAtomicMin, kSetAtomicType;

BurstLayout MakeBurstLayout(const ApiCall&, uint64_t length);
BurstLayout MakeBurstLayout(const AscendC::DataCopyParams&);
void CopyBursts(const ApiCall&, ElementType, const LocalView& dst, const GlobalView& src,
                const BurstLayout&, const Padding& = {});
void CopyBursts(const ApiCall&, ElementType, const GlobalView& dst, const LocalView& src,
                const BurstLayout&);
void CopyBursts(const ApiCall&, ElementType, const LocalView& dst, const LocalView& src,
                const BurstLayout&);
void FillGlobal(const ApiCall&, ElementType, const GlobalView&, uint64_t count, const void* value);
void SetPaddingValue(const void* value, size_t size);
void SetAtomic(const ApiCall&, ElementType);

template <class T, class Params, class Pad>
void CopyPaddedToUb(const ApiCall& call, const AscendC::LocalTensor<T>& dst,
                    const AscendC::GlobalTensor<T>& src, const Params& params, const Pad& pad) {
    CopyBursts(call, kElementType<T>, dst.memory, src.memory,
               {params.blockCount, params.blockLen, params.srcStride, params.dstStride * 32l},
               {pad.leftPadding, pad.rightPadding, pad.isPad ? &pad.paddingValue : nullptr});
}

template <class T, class Params>
void CopyPaddedToGlobal(const ApiCall& call, const AscendC::GlobalTensor<T>& dst,
                        const AscendC::LocalTensor<T>& src, const Params& params) {
    CopyBursts(call, kElementType<T>, dst.memory, src.memory,
               {params.blockCount, params.blockLen, params.srcStride * 32l, params.dstStride});
}

}  // namespace cannpkg

namespace AscendC {

#define CANNPKG_DATA_COPY(To, From)                                                               \
    template <class T>                                                                            \
    void DataCopy(const To<T>& dst, const From<T>& src, uint32_t count, CANNPKG_CALLER) {         \
        cannpkg::CopyBursts(CANNPKG_CALL(DataCopy), cannpkg::kElementType<T>, dst.memory,         \
                            src.memory,                                                           \
                            cannpkg::MakeBurstLayout(CANNPKG_CALL(DataCopy), count * sizeof(T))); \
    }                                                                                             \
    template <class T>                                                                            \
    void DataCopy(const To<T>& dst, const From<T>& src, const DataCopyParams& params,             \
                  CANNPKG_CALLER) {                                                               \
        cannpkg::CopyBursts(CANNPKG_CALL(DataCopy), cannpkg::kElementType<T>, dst.memory,         \
                            src.memory, cannpkg::MakeBurstLayout(params));                        \
    }
CANNPKG_DATA_COPY(LocalTensor, GlobalTensor)
CANNPKG_DATA_COPY(GlobalTensor, LocalTensor)
CANNPKG_DATA_COPY(LocalTensor, LocalTensor)

template <class T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyParams& params, const DataCopyPadParams& pad, CANNPKG_CALLER) {
    cannpkg::CopyPaddedToUb(CANNPKG_CALL(DataCopyPad), dst, src, params, pad);
}
template <class T>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src,
                 const DataCopyExtParams& params, const DataCopyPadExtParams<T>& pad,
                 CANNPKG_CALLER) {
    cannpkg::CopyPaddedToUb(CANNPKG_CALL(DataCopyPad), dst, src, params, pad);
}
template <class T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyParams& params, CANNPKG_CALLER) {
    cannpkg::CopyPaddedToGlobal(CANNPKG_CALL(DataCopyPad), dst, src, params);
}
template <class T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src,
                 const DataCopyExtParams& params, CANNPKG_CALLER) {
    cannpkg::CopyPaddedToGlobal(CANNPKG_CALL(DataCopyPad), dst, src, params);
}

template <class T>
void SetPadValue(T value) {
    cannpkg::SetPaddingValue(&value, sizeof value);
}

template <class T>
void InitGlobalMemory(const GlobalTensor<T>& dst, uint64_t count, cannpkg::NonDeduced<T> value,
                      CANNPKG_CALLER) {
    cannpkg::FillGlobal(CANNPKG_CALL(InitGlobalMemory), cannpkg::kElementType<T>, dst.memory, count,
                        &value);
}
template <class T>
void Fill(const GlobalTensor<T>& dst, uint64_t count, cannpkg::NonDeduced<T> value,
          CANNPKG_CALLER) {
    cannpkg::FillGlobal(CANNPKG_CALL(Fill), cannpkg::kElementType<T>, dst.memory, count, &value);
}
template <class T>
void InitOutput(const GlobalTensor<T>& dst, uint32_t count, cannpkg::NonDeduced<T> value = 0,
                CANNPKG_CALLER) {
    cannpkg::FillGlobal(CANNPKG_CALL(InitOutput), cannpkg::kElementType<T>, dst.memory, count,
                        &value);
}

// While an atomic operation is set, a copy to global memory combines the source with the target.
#define CANNPKG_SET_ATOMIC(Name)                                          \
    template <class T>                                                    \
    void Name(CANNPKG_CALLER) {                                           \
        cannpkg::SetAtomic(CANNPKG_CALL(Name), cannpkg::kElementType<T>); \
    }
CANNPKG_SET_ATOMIC(SetAtomicAdd)
CANNPKG_SET_ATOMIC(SetAtomicMax)
CANNPKG_SET_ATOMIC(SetAtomicMin)
CANNPKG_SET_ATOMIC(SetAtomicType)

void SetAtomicNone();
inline void DisableDmaAtomic() { SetAtomicNone(); }

}  // namespace AscendC
