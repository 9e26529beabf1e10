// The bounds-checked memory functions of libboundscheck.
#pragma once

#include <cstring>

using errno_t = int;

#ifndef EOK
#define EOK 0
#endif

errno_t memset_s(void* dst, size_t dst_size, int byte, size_t count);
errno_t memcpy_s(void* dst, size_t dst_size, const void* src, size_t count);
errno_t memmove_s(void* dst, size_t dst_size, const void* src, size_t count);
errno_t strcpy_s(char* dst, size_t dst_size, const char* src);
