// Data types, formats and status codes, with CANN's numeric values.
#pragma once

#include <cstdint>
#include <string>

// clang-format off
// X(constant, number, bits, name in ops-info)
#define CANNPKG_DATA_TYPES(X)                                                                    \
    X(FLOAT, 0, 32, float32) X(FLOAT16, 1, 16, float16) X(INT8, 2, 8, int8)                      \
    X(INT32, 3, 32, int32) X(UINT8, 4, 8, uint8) X(INT16, 6, 16, int16) X(UINT16, 7, 16, uint16) \
    X(UINT32, 8, 32, uint32) X(INT64, 9, 64, int64) X(UINT64, 10, 64, uint64)                    \
    X(DOUBLE, 11, 64, double) X(BOOL, 12, 8, bool) X(STRING, 13, 0, string)                      \
    X(COMPLEX64, 16, 64, complex64) X(COMPLEX128, 17, 128, complex128) X(QINT8, 18, 8, qint8)    \
    X(QINT16, 19, 16, qint16) X(QINT32, 20, 32, qint32) X(QUINT8, 21, 8, quint8)                 \
    X(QUINT16, 22, 16, quint16) X(BF16, 27, 16, bfloat16) X(UNDEFINED, 28, 0, undefined)         \
    X(INT4, 29, 4, int4) X(UINT1, 30, 1, uint1) X(INT2, 31, 2, int2) X(UINT2, 32, 2, uint2)      \
    X(COMPLEX32, 33, 32, complex32) X(HIFLOAT8, 34, 8, hifloat8)                                 \
    X(FLOAT8_E5M2, 35, 8, float8_e5m2) X(FLOAT8_E4M3FN, 36, 8, float8_e4m3fn)                    \
    X(FLOAT8_E8M0, 37, 8, float8_e8m0) X(FLOAT6_E3M2, 38, 6, float6_e3m2)                        \
    X(FLOAT6_E2M3, 39, 6, float6_e2m3) X(FLOAT4_E2M1, 40, 4, float4_e2m1)                        \
    X(FLOAT4_E1M2, 41, 4, float4_e1m2)

// X(constant, number)
#define CANNPKG_FORMATS(X)                                                                       \
    X(NCHW, 0) X(NHWC, 1) X(ND, 2) X(NC1HWC0, 3) X(FRACTAL_Z, 4) X(NC1HWC0_C04, 12)              \
    X(FRACTAL_Z_C04, 13) X(CHWN, 14) X(HWCN, 16) X(C1HWNCoC0, 25) X(NDHWC, 27) X(FRACTAL_ZZ, 28) \
    X(FRACTAL_NZ, 29) X(NCDHW, 30) X(DHWCN, 31) X(NDC1HWC0, 32) X(FRACTAL_Z_3D, 33) X(CN, 34)    \
    X(NC, 35) X(DHWNC, 36) X(RESERVED, 40) X(ALL, 41) X(NCL, 47) X(MAX, 255)
// clang-format on

namespace ge {

using char_t = char;
using float32_t = float;
using graphStatus = uint32_t;
using Status = uint32_t;

constexpr graphStatus GRAPH_SUCCESS = 0, GRAPH_FAILED = 0xFFFFFFFF, GRAPH_PARAM_INVALID = 50331649;
constexpr Status SUCCESS = 0, FAILED = 0xFFFFFFFF;
constexpr int64_t UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;
constexpr int32_t kDataTypeSizeBitOffset = 1000;

#define CANNPKG_CONSTANT(name, number, ...) DT_##name = number,
enum DataType { CANNPKG_DATA_TYPES(CANNPKG_CONSTANT) DT_MAX };
#undef CANNPKG_CONSTANT

#define CANNPKG_CONSTANT(name, number) FORMAT_##name = number,
enum Format { CANNPKG_FORMATS(CANNPKG_CONSTANT) };
#undef CANNPKG_CONSTANT

enum UnknowShapeOpType {
    DEPEND_IN_SHAPE = 1,
    DEPEND_CONST_VALUE,
    DEPEND_SHAPE_RANGE,
    DEPEND_COMPUTE
};

// Returns the size in bytes, kDataTypeSizeBitOffset plus the bit width for a sub-byte type, or -1
// for a type without a fixed size.
int GetSizeByDataType(DataType type);
int64_t GetSizeInBytes(int64_t count, DataType type);
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xff; }

class AscendString {
public:
    AscendString(const char* text = "") : text_(text) {}
    const char* GetString() const { return text_.c_str(); }
    size_t GetLength() const { return text_.size(); }
    bool operator==(const AscendString& other) const { return text_ == other.text_; }

private:
    std::string text_;
};

struct TypeUtils {
    static bool GetDataTypeLength(DataType type, uint32_t& bytes);
    static std::string DataTypeToSerialString(DataType type);
    static std::string FormatToSerialString(Format format);
    static AscendString DataTypeToAscendString(DataType type);
    static AscendString FormatToAscendString(Format format);
};

// A node in graph mode. It is only declared, because the CPU toolkit runs no graphs.
class Operator;

}  // namespace ge

namespace cannpkg {

const char* OpsInfoName(ge::DataType type);
ge::DataType ParseOpsInfoName(const std::string& ops_info_name);

}  // namespace cannpkg
