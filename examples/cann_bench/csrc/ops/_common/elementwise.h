// Shape inference, dtype inference and tiling helpers that the operators share.
#ifndef CANN_BENCH_ELEMENTWISE_H
#define CANN_BENCH_ELEMENTWISE_H

#include <algorithm>
#include <cstdint>

#include "register/op_def_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace cann_bench {

inline ge::graphStatus InferSameShape(gert::InferShapeContext* context) {
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

inline ge::graphStatus InferSameDataType(gert::InferDataTypeContext* context) {
    return context->SetOutputDataType(0, context->GetInputDataType(0));
}

inline int64_t CeilDivide(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

// Returns the number of elements in a tile: one core's share of the first input, limited so that
// `bufferCount` tiles fit in the UB. Multiples of 512 bytes are copied fastest.
inline int64_t ChooseTileLength(gert::TilingContext* context, int64_t bufferCount) {
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    uint64_t ubBytes = 0;
    platform.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubBytes);

    const int64_t stepBytes = 512;
    const int64_t step = stepBytes / ge::GetSizeByDataType(context->GetInputDesc(0)->GetDataType());
    const int64_t length = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    const int64_t stepsPerCore = CeilDivide(length, step * platform.GetCoreNumAiv());
    const int64_t maxSteps = static_cast<int64_t>(ubBytes) / bufferCount / stepBytes;
    return step * std::max<int64_t>(1, std::min(stepsPerCore, maxSteps));
}

// Requests one vector core per task, up to the SoC's core count, and no workspace.
inline ge::graphStatus ConfigureLaunch(gert::TilingContext* context, int64_t taskCount) {
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const int64_t coreCount = std::min<int64_t>(taskCount, platform.GetCoreNumAiv());
    context->GetWorkspaceSizes(1)[0] = 0;
    return context->SetBlockDim(static_cast<uint32_t>(std::max<int64_t>(1, coreCount)));
}

}  // namespace cann_bench

#endif
