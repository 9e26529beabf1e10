// Tensors in the Unified Buffer (UB) and in global memory.
#pragma once

#include "builtins.h"

namespace cannpkg {

struct Buffer;

// The UB range of a LocalTensor. `end` is the end of its buffer, and the limit of bounds checks.
struct LocalView {
    uint64_t begin = 0;
    uint64_t end = 0;
    uint32_t length = 0;
    Buffer* buffer = nullptr;  // Null unless the tensor is from a queue.
};

// `base` is the pointer passed to SetGlobalBuffer. Accesses are checked against the bounds of the
// kernel argument that contains it.
struct GlobalView {
    uint8_t* base = nullptr;
    uint8_t* address = nullptr;
};

LocalView ReserveUb(const Call&, uint64_t address, uint64_t size);
LocalView SliceUb(const LocalView&, uint64_t offset);
// Raw pointers bypass the checks, so this stops the tracking of uninitialized UB in this block.
uint8_t* ExposeUbAddress(uint64_t address);

// Scalar access to the element at `index`. `View` is LocalView or GlobalView.
template <class View>
void LoadElement(const Call&, const View&, uint64_t index, void* value, size_t size);
template <class View>
void StoreElement(const Call&, const View&, uint64_t index, const void* value, size_t size);
void* ReferenceElement(const Call&, const LocalView&, uint64_t index, size_t size);
void* ReferenceElement(const Call&, const GlobalView&, uint64_t index, size_t size);

}  // namespace cannpkg

namespace AscendC {

template <class T>
using PrimT = T;

template <class T>
class LocalTensor {
public:
    using PrimType = T;

    LocalTensor() {}
    explicit LocalTensor(const cannpkg::LocalView& memory) : memory(memory) {}
    LocalTensor(TPosition, uint32_t address, uint32_t count, CANNPKG_CALLER)
        : memory(cannpkg::ReserveUb({"LocalTensor", location}, address, count * sizeof(T))) {}

    T GetValue(uint32_t index, CANNPKG_CALLER) const {
        T value;
        cannpkg::LoadElement({"LocalTensor::GetValue", location}, memory, index, &value, sizeof(T));
        return value;
    }
    template <class U>
    void SetValue(uint32_t index, U value, CANNPKG_CALLER) const {
        const T element = static_cast<T>(value);
        cannpkg::StoreElement({"LocalTensor::SetValue", location}, memory, index, &element,
                              sizeof(T));
    }
    T& operator()(cannpkg::LocatedIndex<uint32_t> index) const {
        return *static_cast<T*>(cannpkg::ReferenceElement(
            {"LocalTensor::operator()", index.location}, memory, index.value, sizeof(T)));
    }

    LocalTensor operator[](uint32_t offset) const {
        return LocalTensor(cannpkg::SliceUb(memory, uint64_t{offset} * sizeof(T)));
    }
    template <class U>
    LocalTensor<U> ReinterpretCast() const {
        return LocalTensor<U>(memory);
    }

    uint32_t GetSize() const { return memory.length / sizeof(T); }
    uint32_t GetLength() const { return memory.length; }
    void SetSize(uint32_t count) { memory.length = count * sizeof(T); }
    void SetBufferLen(uint32_t length) { memory.length = length; }
    uint64_t GetPhyAddr(uint32_t offset = 0) const {
        return uint64_t(cannpkg::ExposeUbAddress(memory.begin + uint64_t{offset} * sizeof(T)));
    }

    cannpkg::LocalView memory;
};

enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL };
enum class CacheRwMode { READ = 1, WRITE, RW };

template <class T>
class GlobalTensor {
public:
    using PrimType = T;

    // As on the device, `count` does not limit accesses.
    void SetGlobalBuffer(T* data, uint64_t count = 0) {
        memory.base = memory.address = (uint8_t*)data;
        count_ = count;
    }

    T GetValue(uint64_t index, CANNPKG_CALLER) const {
        T value;
        cannpkg::LoadElement({"GlobalTensor::GetValue", location}, memory, index, &value,
                             sizeof(T));
        return value;
    }
    void SetValue(uint64_t index, T value, CANNPKG_CALLER) const {
        cannpkg::StoreElement({"GlobalTensor::SetValue", location}, memory, index, &value,
                              sizeof(T));
    }
    T& operator()(cannpkg::LocatedIndex<uint64_t> index) const {
        return *static_cast<T*>(cannpkg::ReferenceElement(
            {"GlobalTensor::operator()", index.location}, memory, index.value, sizeof(T)));
    }

    GlobalTensor operator[](uint64_t offset) const {
        GlobalTensor slice = *this;
        slice.memory.address += offset * sizeof(T);
        slice.count_ -= offset < count_ ? offset : count_;
        return slice;
    }
    template <class U>
    GlobalTensor<U> ReinterpretCast() const {
        GlobalTensor<U> reinterpreted;
        reinterpreted.SetGlobalBuffer(nullptr, count_ * sizeof(T) / sizeof(U));
        reinterpreted.memory = memory;
        return reinterpreted;
    }

    uint64_t GetSize() const { return count_; }
    T* GetPhyAddr(uint64_t offset = 0) const { return (T*)memory.address + offset; }
    template <CacheRwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode) {}

    cannpkg::GlobalView memory;

private:
    uint64_t count_ = 0;
};

enum class Hardware { UB };

template <Hardware = Hardware::UB>
class LocalMemAllocator {
public:
    template <class T>
    LocalTensor<T> Alloc(uint32_t count, CANNPKG_CALLER) {
        LocalTensor<T> tensor(cannpkg::ReserveUb({"LocalMemAllocator::Alloc", location},
                                                 next_address_, count * sizeof(T)));
        next_address_ = tensor.memory.end;
        return tensor;
    }
    template <class T, uint32_t count>
    LocalTensor<T> Alloc(CANNPKG_CALLER) {
        return Alloc<T>(count, location);
    }
    template <TPosition, class T>
    LocalTensor<T> Alloc(uint32_t count, CANNPKG_CALLER) {
        return Alloc<T>(count, location);
    }
    template <TPosition, class T, uint32_t count>
    LocalTensor<T> Alloc(CANNPKG_CALLER) {
        return Alloc<T>(count, location);
    }

    uint32_t GetCurAddr() const { return next_address_; }

private:
    uint32_t next_address_ = 0;
};

}  // namespace AscendC
