// Shape helpers and predefined shape inference functions.
#pragma once

#include "host_log.h"

namespace Ops::Base {

bool IsUnknownRank(const gert::Shape& shape);
bool IsUnknownShape(const gert::Shape& shape);
void SetUnknownRank(gert::Shape& shape);
void SetUnknownShape(int64_t rank, gert::Shape& shape);
const gert::Shape& EnsureNotScalar(const gert::Shape& shape);
bool BroadcastShape(const gert::Shape* a, const gert::Shape* b, gert::Shape* result);
bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result);

ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t input_count);
// The axes are the second input, and keep_dims is the first attribute.
ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context);

// Reads the elements of `tensor` into `values`. Returns false if it is null or not an integer
// tensor.
bool ReadIntegers(const gert::Tensor* tensor, gert::Shape& values);
ge::graphStatus Reduce(const gert::Shape& shape, const gert::Shape& axes, bool keep_dims,
                       gert::Shape& result);

template <class Rank, class Axis>
bool CheckAxisBounds(Rank rank, Axis axis) {
    return axis == 0 || (-int64_t(rank) <= int64_t(axis) && int64_t(axis) < int64_t(rank));
}

template <class T>
ge::graphStatus ReduceDimsWithKeepDims(const gert::Shape* shape, const T* axes, int32_t count,
                                       gert::Shape* result, bool keep_dims = true) {
    gert::Shape list;
    for (int32_t i = 0; i < count; ++i) list.AppendDim(axes[i]);
    return Reduce(*shape, list, keep_dims, *result);
}

template <class T>
ge::graphStatus ReduceDimsWithoutKeepDims(const gert::Shape* shape, const T* axes, int32_t count,
                                          gert::Shape* result) {
    return ReduceDimsWithKeepDims(shape, axes, count, result, false);
}

inline bool GetConstIntToShape(const gert::ExtendedKernelContext* context, int64_t input,
                               gert::Shape& shape) {
    return ReadIntegers(context->GetInputTensor(input), shape);
}

template <class T>
bool GetConstInt(const gert::ExtendedKernelContext* context, int64_t input, T& value) {
    gert::Shape values;
    if (!GetConstIntToShape(context, input, values) || values.IsScalar()) return false;
    value = static_cast<T>(values[0]);
    return true;
}

}  // namespace Ops::Base
