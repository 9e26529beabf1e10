// Argument checks for hand-written aclnn functions. A failed check logs the reason, then executes
// `on_failure`.
#pragma once

#include "api_log.h"
#include "api_utils.h"

#define CANNPKG_TO_C_STRING(value) ::op::ToString(value).GetString()
#define CANNPKG_REQUIRE(condition, on_failure, ...)    \
    if (!(condition)) {                                \
        OP_LOGE(ACLNN_ERR_PARAM_INVALID, __VA_ARGS__); \
        on_failure;                                    \
    }

#define OP_CHECK_NULL(pointer, on_failure)                        \
    if ((pointer) == nullptr) {                                   \
        OP_LOGE(ACLNN_ERR_PARAM_NULLPTR, "%s is null", #pointer); \
        on_failure;                                               \
    }
#define OP_CHECK_COMM_INPUT(workspace_size, executor)             \
    OP_CHECK_NULL(workspace_size, return ACLNN_ERR_PARAM_NULLPTR) \
    OP_CHECK_NULL(executor, return ACLNN_ERR_PARAM_NULLPTR)

#define OP_CHECK_DTYPE_NOT_SUPPORT(tensor, types, on_failure)              \
    CANNPKG_REQUIRE(CheckType((tensor)->GetDataType(), types), on_failure, \
                    "%s is %s, not one of %s", #tensor,                    \
                    CANNPKG_TO_C_STRING((tensor)->GetDataType()), CANNPKG_TO_C_STRING(types))
#define OP_CHECK_DTYPE_NOT_MATCH(tensor, type, on_failure)                                      \
    CANNPKG_REQUIRE((tensor)->GetDataType() == (type), on_failure, "%s is %s, not %s", #tensor, \
                    CANNPKG_TO_C_STRING((tensor)->GetDataType()), CANNPKG_TO_C_STRING(type))
#define OP_CHECK_DTYPE_NOT_SAME(tensor, other, on_failure) \
    OP_CHECK_DTYPE_NOT_MATCH(tensor, (other)->GetDataType(), on_failure)
#define OP_CHECK_RESULT_DTYPE_CAST_FAILED(src, dst, on_failure)                              \
    CANNPKG_REQUIRE(::op::CanCast(src, dst), on_failure, "a %s result cannot be cast to %s", \
                    CANNPKG_TO_C_STRING(src), CANNPKG_TO_C_STRING(dst))

#define CANNPKG_REQUIRE_SHAPE(condition, tensor, relation, shape, on_failure)    \
    CANNPKG_REQUIRE(condition, on_failure, "the shape %s of %s " relation " %s", \
                    CANNPKG_TO_C_STRING((tensor)->GetViewShape()), #tensor,      \
                    CANNPKG_TO_C_STRING(shape))
#define OP_CHECK_SHAPE_NOT_EQUAL_WITH_EXPECTED_SIZE(tensor, shape, on_failure) \
    CANNPKG_REQUIRE_SHAPE((tensor)->GetViewShape() == (shape), tensor, "is not", shape, on_failure)
#define OP_CHECK_SHAPE_NOT_EQUAL(tensor, other, on_failure) \
    OP_CHECK_SHAPE_NOT_EQUAL_WITH_EXPECTED_SIZE(tensor, (other)->GetViewShape(), on_failure)
#define OP_CHECK_BROADCAST_WITH_SHAPE(tensor, shape, on_failure)                              \
    CANNPKG_REQUIRE_SHAPE(::op::CheckBroadcastShape((tensor)->GetViewShape(), shape), tensor, \
                          "does not broadcast with", shape, on_failure)
#define OP_CHECK_BROADCAST(tensor, other, on_failure) \
    OP_CHECK_BROADCAST_WITH_SHAPE(tensor, (other)->GetViewShape(), on_failure)
#define OP_CHECK_BROADCAST_AND_INFER_SHAPE(tensor, other, result, on_failure)                 \
    CANNPKG_REQUIRE_SHAPE(                                                                    \
        ::op::BroadcastInferShape((tensor)->GetViewShape(), (other)->GetViewShape(), result), \
        tensor, "does not broadcast with", (other)->GetViewShape(), on_failure)

#define CANNPKG_REQUIRE_RANK(tensor, compare, description, rank, on_failure)               \
    CANNPKG_REQUIRE((tensor)->GetViewShape().GetDimNum() compare size_t(rank), on_failure, \
                    "%s must have " description " %zu dimensions", #tensor, size_t(rank))
#define OP_CHECK_MAX_DIM(tensor, rank, on_failure) \
    CANNPKG_REQUIRE_RANK(tensor, <=, "at most", rank, on_failure)
#define OP_CHECK_MIN_DIM(tensor, rank, on_failure) \
    CANNPKG_REQUIRE_RANK(tensor, >=, "at least", rank, on_failure)
#define OP_CHECK_WRONG_DIMENSION(tensor, rank, on_failure) \
    CANNPKG_REQUIRE_RANK(tensor, ==, "exactly", rank, on_failure)
#define OP_CHECK_TENSORLIST_SIZE_EQUAL(list, other, on_failure)    \
    CANNPKG_REQUIRE((list)->Size() == (other)->Size(), on_failure, \
                    #list " and " #other " differ in size")

// In these two, the first argument is true on failure.
#define OP_CHECK_INFERSHAPE(failed, on_failure, ...) \
    CANNPKG_REQUIRE(!(failed), on_failure, __VA_ARGS__)
#define OP_CHECK_ADD_TO_LAUNCHER_LIST_AICORE OP_CHECK_INFERSHAPE

inline bool CheckReduceOutShape(const aclTensor* inferred, const aclTensor* out) {
    if (inferred->Numel() == 1 && out->Numel() == 1) return true;
    OP_CHECK_SHAPE_NOT_EQUAL(out, inferred, return false);
    return true;
}
