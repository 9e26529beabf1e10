// Status codes, and the logging and check macros, of hand-written aclnn functions.
#pragma once

#include "logging.h"

#define ACLNN_SUCCESS 0
#define ACLNN_ERR_PARAM_NULLPTR 161001
#define ACLNN_ERR_PARAM_INVALID 161002
#define ACLNN_ERR_RUNTIME_ERROR 361001
#define ACLNN_ERR_INNER 561000
#define ACLNN_ERR_INNER_INFERSHAPE_ERROR 561001
#define ACLNN_ERR_INNER_TILING_ERROR 561002
#define ACLNN_ERR_INNER_FIND_KERNEL_ERROR 561003
#define ACLNN_ERR_INNER_CREATE_EXECUTOR 561101
#define ACLNN_ERR_INNER_NOT_TRANS_EXECUTOR 561102
#define ACLNN_ERR_INNER_NULLPTR 561103
#define ACLNN_ERR_INNER_OPP_PATH_NOT_FOUND 561107
#define ACLNN_ERR_INNER_LOAD_JSON_FAILED 561108
#define ACLNN_ERR_INNER_OPP_KERNEL_PKG_NOT_FOUND 561112
#define ACLNN_ERR_INNER_OP_FILE_INVALID 561113
#define ACLNN_ERR_INNER_STATIC_WORKSPACE_INVALID 561118

// Unlike the macros of the same names in host_log.h, these have no `subject` parameter.
#undef OP_LOGD
#undef OP_LOGI
#undef OP_LOGW
#define OP_LOGD(...) CANNPKG_LOG(kDebug, __func__, __VA_ARGS__)
#define OP_LOGI(...) CANNPKG_LOG(kInfo, __func__, __VA_ARGS__)
#define OP_LOGW(...) CANNPKG_LOG(kWarning, __func__, __VA_ARGS__)

#define OP_CHECK(condition, log, on_failure) OP_CHECK_IF(!(condition), log, on_failure)
#define OP_CHECK_NO_RETURN(condition, log) OP_CHECK(condition, log, )
#define CHECK_RET(condition, result) \
    OP_CHECK(condition, OP_LOGE(__func__, "the check `%s` failed", #condition), return result)
#define CHECK_COND(condition, status, ...) \
    OP_CHECK(condition, OP_LOGE(status, __VA_ARGS__), return status)
#define OP_CHECK_NOTNULL(pointer) \
    CHECK_COND((pointer) != nullptr, ACLNN_ERR_INNER_NULLPTR, "%s is null", #pointer)
#define CHECK_RET_CODE(call, ...)                                     \
    do {                                                              \
        auto cannpkg_status = (call);                                 \
        CHECK_COND(cannpkg_status == 0, cannpkg_status, __VA_ARGS__); \
    } while (false)
