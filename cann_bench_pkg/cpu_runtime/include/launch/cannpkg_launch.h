// The ABI between the CPU runtime and a kernel. A kernel's .o file is a shared object that exports
// only cannpkg_launch_kernel.
#pragma once

#include <stddef.h>
#include <stdint.h>

// A range of global memory that the kernel may access: a tensor, the workspace or the tiling data.
struct CannpkgSpan {
    const char* name;
    uint8_t* begin;
    size_t size;
    bool is_output;
};

struct CannpkgLaunch {
    uint64_t tiling_key;
    uint32_t block_count;
    uint32_t core_count;
    uint64_t ub_size;
    // The entry's arguments: inputs, outputs, workspace, tiling data. An absent optional tensor is
    // null, and a dynamic one points at a CannpkgTensorList.
    uint8_t* const* arguments;
    size_t argument_count;
    const CannpkgSpan* memory;
    size_t memory_count;
    // On failure, receives the operator, the block, the source line, the API and the reason.
    char* error;
    size_t error_size;
};

struct CannpkgTensor {
    uint8_t* data;
    const int64_t* shape;
    size_t rank;
};

struct CannpkgTensorList {
    const CannpkgTensor* tensors;
    size_t count;
};

// Runs every block. Returns 0, or non-zero with `error` filled in. A launch replaces the process's
// handlers for fatal signals while it runs, so two launches must not run concurrently.
extern "C" __attribute__((visibility("default"))) int cannpkg_launch_kernel(const CannpkgLaunch*);
