// Memory that the runtime and the kernel core both allocate or recognize.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

namespace cannpkg {

// Every aligned 8 bytes of uninitialized global memory hold this value. It is a NaN in every
// floating-point type. Because it is recognized by value, it needs no bookkeeping in copies, raw
// pointer accesses or later launches.
constexpr uint64_t kUninitializedWord = 0xfff7'ffa5'ffd3'ff9b;

inline uint8_t GetUninitializedByte(const uint8_t* address) {
    return kUninitializedWord >> uintptr_t(address) % 8 * 8;
}

inline void FillUninitialized(void* memory, size_t size) {
    auto* position = static_cast<uint8_t*>(memory);
    uint8_t* const end = position + size;
    for (; position < end && uintptr_t(position) % 8; ++position) {
        *position = GetUninitializedByte(position);
    }
    // Host code is not optimized, so the loop copies a page at a time.
    const size_t first_size = end - position < 4096 ? end - position : 4096;
    for (size_t i = 0; i < first_size; ++i) position[i] = GetUninitializedByte(position + i);
    for (uint8_t* page = position + first_size; page < end; page += first_size) {
        memcpy(page, position, size_t(end - page) < first_size ? end - page : first_size);
    }
}

// Zeroed memory that ends at an inaccessible page and follows another, so that a raw pointer which
// leaves it faults instead of corrupting the heap. Pages use no memory until they are written.
class GuardedMemory {
public:
    explicit GuardedMemory(size_t size) {
        const size_t page_size = getpagesize();
        if (size > SIZE_MAX / 2) return;
        const size_t usable_size = (size + page_size - 1) / page_size * page_size;
        mapping_size_ = usable_size + 2 * page_size;
        mapping_ = mmap(nullptr, mapping_size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapping_ == MAP_FAILED) return;
        uint8_t* const usable = static_cast<uint8_t*>(mapping_) + page_size;
        if (mprotect(usable, usable_size, PROT_READ | PROT_WRITE) == 0) {
            data_ = usable + usable_size - size;
        }
    }
    GuardedMemory(const GuardedMemory&) = delete;
    ~GuardedMemory() {
        if (mapping_ != MAP_FAILED) munmap(mapping_, mapping_size_);
    }

    // Null if the allocation failed.
    uint8_t* GetData() const { return data_; }

private:
    void* mapping_ = MAP_FAILED;
    size_t mapping_size_ = 0;
    uint8_t* data_ = nullptr;
};

}  // namespace cannpkg
