// The built-in operators that only move data. On failure, each logs the reason and returns null.
#pragma once

#include "executor.h"

namespace l0op {

const aclTensor* Contiguous(const aclTensor* x, aclOpExecutor* executor);
const aclTensor* ViewCopy(const aclTensor* x, const aclTensor* view, aclOpExecutor* executor);
const aclTensor* Cast(const aclTensor* x, op::DataType type, aclOpExecutor* executor);
const aclTensor* Reshape(const aclTensor* x, const op::Shape& shape, aclOpExecutor* executor);
const aclTensor* Reshape(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor);
const aclTensor* Transpose(const aclTensor* x, const aclIntArray* order, aclOpExecutor* executor);
const aclTensor* Slice(const aclTensor* x, const aclIntArray* starts, const aclIntArray* sizes,
                       aclOpExecutor* executor);
const aclTensor* ReFormat(const aclTensor* x, const op::Format& format,
                          aclOpExecutor* executor = nullptr);

}  // namespace l0op
