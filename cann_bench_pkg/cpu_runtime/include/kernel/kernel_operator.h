// Ascend C for the host compiler. docs/cpu-kernels.md lists the supported APIs.
//
// Every kernel parses these headers and instantiates their templates. To keep that fast, each API
// only erases its element types and forwards to src/kernel_core/, which is compiled once.
#pragma once

#include "cannpkg_enums.h"

#ifdef CANNPKG_SCAN
// The build scans the preprocessor output for these macros. They expand to themselves, so that a
// kernel's fallback definition under #ifndef does not remove them from the output.
#define __global__ __global__
#define __aicore__ __aicore__
#define REGISTER_TILING_DEFAULT REGISTER_TILING_DEFAULT
#define TILING_KEY_IS TILING_KEY_IS
#define TILING_KEY_VAR "TILING_KEY_VAR is undeclared in #if here: use TILING_KEY_IS"
#else
#include "cannpkg/builtins.h"
#include "cannpkg/compare.h"
#include "cannpkg/copy.h"
#include "cannpkg/debug.h"
#include "cannpkg/tensor_list.h"
#include "cannpkg/math_functions.h"
#include "cannpkg/pipe.h"
#include "cannpkg/rearrange.h"
#include "cannpkg/reduce.h"
#include "cannpkg/scalar.h"
#include "cannpkg/sync.h"
#include "cannpkg/tensor.h"
#include "cannpkg/vector.h"
#endif
