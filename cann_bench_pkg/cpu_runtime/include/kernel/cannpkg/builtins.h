// Ascend C's keywords, constants, block indexes, workspaces and tiling data macros.
#pragma once

#include "call.h"
#include "types.h"

#ifndef __global__
#define __global__
#endif
#define __aicore__
#define __vector__
#define __gm__
#define __ubuf__
#define __local_mem__
#define __tiling_data_ptr__
#define __forceinline__ inline
#define GM_ADDR uint8_t*

// Every block is a vector core.
#define ASCEND_IS_AIV constexpr(true)
#define ASCEND_IS_AIC constexpr(false)
#define KERNEL_TASK_TYPE_DEFAULT(type)
#define KERNEL_TASK_TYPE(key, type)

namespace cannpkg {
void ReadTilingData(void* dst, size_t size, const void* src);
}

// In the entry function, a template parameter of this name shadows it and makes the key constant.
extern __thread uint64_t TILING_KEY_VAR;
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#define TILING_KEY_LIST(...)

// The build scans for REGISTER_TILING_DEFAULT and defines CANNPKG_TILING as the registered struct.
#ifndef REGISTER_TILING_DEFAULT
#define REGISTER_TILING_DEFAULT(...)
#endif
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define REGISTER_NONE_TILING
#define GET_TILING_DATA(name, tiling) \
    CANNPKG_TILING name;              \
    ::cannpkg::ReadTilingData(&name, sizeof name, tiling)
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, tiling) \
    Struct name;                                          \
    ::cannpkg::ReadTilingData(&name, sizeof name, tiling)
#define GET_TILING_DATA_MEMBER(Struct, member, name, tiling) \
    GET_TILING_DATA_WITH_STRUCT(decltype(Struct::member), name, (tiling) + offsetof(Struct, member))
#define GET_TILING_DATA_PTR_WITH_STRUCT(Struct, name, tiling) Struct* name = (Struct*)(tiling)
#define COPY_TILING_WITH_STRUCT(Struct, src, name) const Struct* name = (const Struct*)(src)
#define COPY_TILING_WITH_ARRAY(T, count, src, name) const T(*name)[count] = (const T(*)[count])(src)

namespace AscendC {

using cannpkg::RoundMode;

enum class TPosition { GM, VECIN, VECOUT, VECCALC, LCM = VECCALC, MAX };
using QuePosition = TPosition;

constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
constexpr int32_t ONE_BYTE_BIT_SIZE = 8;
constexpr uint16_t ONE_BLK_SIZE = 32;
constexpr int32_t DEFAULT_C0_SIZE = 32;
constexpr int32_t DEFAULT_BLK_NUM = 8;
constexpr int32_t DEFAULT_BLK_STRIDE = 1;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8;
constexpr uint8_t HALF_DEFAULT_REPEAT_STRIDE = 4;
constexpr uint16_t ONE_REPEAT_BYTE_SIZE = 256;
constexpr uint8_t ONE_REPEAT_HALF_SIZE = 128, ONE_REPEAT_FLOAT_SIZE = 64;
constexpr uint8_t B16_BYTE_SIZE = 2, B32_BYTE_SIZE = 4;
constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16, B32_DATA_NUM_PER_BLOCK = 8;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128, B32_DATA_NUM_PER_REPEAT = 64;
constexpr int32_t BLOCK_CUBE = 16;
constexpr int32_t DEFAULT_BLOCK_SIZE = 256;
constexpr int32_t MAX_REPEAT_TIMES = 255;
constexpr uint64_t FULL_MASK = ~uint64_t{0};
constexpr uint64_t MASK_PLACEHOLDER = 0;
constexpr uint32_t F32_INF = 0x7f800000, F32_NEG_INF = 0xff800000, F32_NAN = 0x7fc00000;

int64_t GetBlockIdx();
int64_t GetBlockNum();
constexpr int64_t GetSubBlockIdx() { return 0; }
constexpr int64_t GetSubBlockNum() { return 1; }
constexpr int64_t GetTaskRation() { return 1; }
constexpr int64_t GetTaskRatio() { return 1; }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }

// As on the device, the entry's `workspace` argument already points to the user workspace.
GM_ADDR GetUserWorkspace(GM_ADDR workspace);
GM_ADDR GetSysWorkSpacePtr();
inline void SetSysWorkspace(GM_ADDR) {}
inline void SetSysWorkSpace(GM_ADDR) {}
void InitSocState();

template <class A, class B>
using IsSameType = std::is_same<A, B>;
template <class T, class... Choices>
constexpr bool SupportType() {
    return (std::is_same_v<T, Choices> || ...);
}

namespace Std {
using std::bool_constant, std::false_type, std::integral_constant, std::true_type;
using std::conditional, std::conditional_t, std::enable_if, std::enable_if_t;
using std::is_integral, std::is_integral_v, std::is_same, std::is_same_v;
}  // namespace Std

}  // namespace AscendC

constexpr int32_t g_coreType = AscendC::AIV;
