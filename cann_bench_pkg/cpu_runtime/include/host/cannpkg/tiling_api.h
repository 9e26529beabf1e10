// Temporary buffer sizes of the high-level kernel APIs. The CPU toolkit does not use these buffers,
// so each size is a small constant.
#pragma once

#include "platform.h"
#include "tiling_data.h"

namespace ge {

class Shape {
public:
    explicit Shape(const std::vector<int64_t>& dims = {}) : dims_(dims) {}
    const std::vector<int64_t>& GetDims() const { return dims_; }

private:
    std::vector<int64_t> dims_;
};

}  // namespace ge

namespace cannpkg {

constexpr uint32_t kTemporaryBufferBytes = 256;

}  // namespace cannpkg

namespace AscendC {

enum class ReducePattern { AR, RA, R };

#define CANNPKG_ELEMENTWISE_TMP_SIZE(name)                                                     \
    inline void Get##name##MaxMinTmpSize(const ge::Shape&, uint32_t, bool, uint32_t& max_size, \
                                         uint32_t& min_size) {                                 \
        max_size = min_size = cannpkg::kTemporaryBufferBytes;                                  \
    }
#define CANNPKG_REDUCTION_TMP_SIZE(name)                                                      \
    inline void GetReduce##name##MaxMinTmpSize(const ge::Shape&, ge::DataType, ReducePattern, \
                                               bool, bool, uint32_t& max_size,                \
                                               uint32_t& min_size) {                          \
        max_size = min_size = cannpkg::kTemporaryBufferBytes;                                 \
    }

CANNPKG_ELEMENTWISE_TMP_SIZE(Acos)
CANNPKG_ELEMENTWISE_TMP_SIZE(Acosh)
CANNPKG_ELEMENTWISE_TMP_SIZE(Asin)
CANNPKG_ELEMENTWISE_TMP_SIZE(Asinh)
CANNPKG_ELEMENTWISE_TMP_SIZE(Atan)
CANNPKG_ELEMENTWISE_TMP_SIZE(Atanh)
CANNPKG_ELEMENTWISE_TMP_SIZE(Ceil)
CANNPKG_ELEMENTWISE_TMP_SIZE(Cos)
CANNPKG_ELEMENTWISE_TMP_SIZE(Cosh)
CANNPKG_ELEMENTWISE_TMP_SIZE(Erf)
CANNPKG_ELEMENTWISE_TMP_SIZE(Erfc)
CANNPKG_ELEMENTWISE_TMP_SIZE(Floor)
CANNPKG_ELEMENTWISE_TMP_SIZE(Frac)
CANNPKG_ELEMENTWISE_TMP_SIZE(Log)
CANNPKG_ELEMENTWISE_TMP_SIZE(Sigmoid)
CANNPKG_ELEMENTWISE_TMP_SIZE(Sign)
CANNPKG_ELEMENTWISE_TMP_SIZE(Sin)
CANNPKG_ELEMENTWISE_TMP_SIZE(Sinh)
CANNPKG_ELEMENTWISE_TMP_SIZE(Tan)
CANNPKG_ELEMENTWISE_TMP_SIZE(Tanh)
CANNPKG_ELEMENTWISE_TMP_SIZE(Trunc)
CANNPKG_REDUCTION_TMP_SIZE(Max)
CANNPKG_REDUCTION_TMP_SIZE(Min)
CANNPKG_REDUCTION_TMP_SIZE(Sum)

#undef CANNPKG_ELEMENTWISE_TMP_SIZE
#undef CANNPKG_REDUCTION_TMP_SIZE

}  // namespace AscendC
