// The logging and check macros of tiling and shape inference. `subject` is a context or a name.
#pragma once

#include "logging.h"

namespace Ops::Base {

std::string ToString(ge::DataType type);
std::string ToString(ge::Format format);
std::string ToString(const gert::Shape& shape);

}  // namespace Ops::Base

#undef OP_LOGD
#undef OP_LOGI
#undef OP_LOGW
#define OP_LOGD(subject, ...) CANNPKG_LOG(kDebug, subject, __VA_ARGS__)
#define OP_LOGI(subject, ...) CANNPKG_LOG(kInfo, subject, __VA_ARGS__)
#define OP_LOGW(subject, ...) CANNPKG_LOG(kWarning, subject, __VA_ARGS__)

#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer)                            \
    OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is null", #pointer), \
                return ge::GRAPH_FAILED)

#define CANNPKG_LOG_INVALID(property, subject, name, value, separator, detail) \
    OP_LOGE(subject, "%s has the invalid " property " %s" separator "%s",      \
            std::string(name).c_str(), std::string(value).c_str(), std::string(detail).c_str())
#define CANNPKG_LOG_INVALID_WITH_EXPECTED(property, subject, name, value, expected) \
    CANNPKG_LOG_INVALID(property, subject, name, value, "; expected ", expected)
#define CANNPKG_LOG_INVALID_WITH_REASON(property, subject, name, value, reason) \
    CANNPKG_LOG_INVALID(property, subject, name, value, ": ", reason)

#define OP_LOGE_WITH_INVALID_ATTR(...) CANNPKG_LOG_INVALID_WITH_EXPECTED("value", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE(...) \
    CANNPKG_LOG_INVALID_WITH_EXPECTED("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE(...) CANNPKG_LOG_INVALID_WITH_EXPECTED("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT(...) CANNPKG_LOG_INVALID_WITH_EXPECTED("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE(...) CANNPKG_LOG_INVALID_WITH_EXPECTED("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(...) CANNPKG_LOG_INVALID_WITH_EXPECTED("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(...) CANNPKG_LOG_INVALID_WITH_EXPECTED("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(...) CANNPKG_LOG_INVALID_WITH_EXPECTED("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(...) \
    CANNPKG_LOG_INVALID_WITH_REASON("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(...) \
    CANNPKG_LOG_INVALID_WITH_REASON("dtypes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON(...) \
    CANNPKG_LOG_INVALID_WITH_REASON("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON(...) \
    CANNPKG_LOG_INVALID_WITH_REASON("formats", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(...) \
    CANNPKG_LOG_INVALID_WITH_REASON("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(...) \
    CANNPKG_LOG_INVALID_WITH_REASON("shapes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(...) \
    CANNPKG_LOG_INVALID_WITH_REASON("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON(...) \
    CANNPKG_LOG_INVALID_WITH_REASON("ranks", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(...) \
    CANNPKG_LOG_INVALID_WITH_REASON("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON(...) \
    CANNPKG_LOG_INVALID_WITH_REASON("sizes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(...) \
    CANNPKG_LOG_INVALID_WITH_REASON("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(...) \
    CANNPKG_LOG_INVALID_WITH_REASON("values", __VA_ARGS__)
