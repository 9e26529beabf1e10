// The device, its streams and its memory.
#include <cannpkg/float16.h>
#include <cannpkg_memory.h>

#include <mutex>

#include "runtime.h"

#define REQUIRE(condition, status, ...) \
    OP_CHECK(condition, OP_LOGE(__func__, __VA_ARGS__), return status)
#define REQUIRE_POINTER(pointer) REQUIRE(pointer, ACL_ERROR_INVALID_PARAM, #pointer " is null")

using cannpkg::RunWithGlobalLock;

// Never destroyed, because a client may use its memory in a static destructor.
static auto& allocations = *new std::map<void*, std::unique_ptr<cannpkg::GuardedMemory>>;
static std::set<void*> failed_streams;
static bool device_is_set;

template <class Container>
static bool RemoveWithLock(Container& container, void* key) {
    bool found;
    RunWithGlobalLock([&] { found = container.erase(key); });
    return found;
}

void cannpkg::RunWithGlobalLock(const std::function<void()>& function) {
    static std::recursive_mutex mutex;
    std::lock_guard<std::recursive_mutex> lock(mutex);
    function();
}

void cannpkg::RunOnDevice(const std::function<void()>& function) {
    static std::mutex mutex;
    std::lock_guard<std::mutex> lock(mutex);
    function();
}

void cannpkg::MarkStreamFailed(aclrtStream stream) {
    RunWithGlobalLock([&] { failed_streams.insert(stream); });
}

aclError aclInit(const char*) { return ACL_SUCCESS; }
aclError aclFinalize() { return ACL_SUCCESS; }

aclError aclrtSetDevice(int32_t device) {
    REQUIRE(device == 0, ACL_ERROR_RT_INVALID_DEVICEID, "device must be 0, got %d", device);
    RunWithGlobalLock([] { device_is_set = true; });
    return ACL_SUCCESS;
}

aclError aclrtResetDevice(int32_t device) {
    REQUIRE(device == 0, ACL_ERROR_RT_INVALID_DEVICEID, "device must be 0, got %d", device);
    RunWithGlobalLock([] { device_is_set = false; });
    return ACL_SUCCESS;
}

aclError aclrtGetDevice(int32_t* device) {
    REQUIRE_POINTER(device);
    *device = 0;
    return device_is_set ? ACL_SUCCESS : ACL_ERROR_RT_CONTEXT_NULL;
}

aclError aclrtGetDeviceCount(uint32_t* count) {
    REQUIRE_POINTER(count);
    *count = 1;
    return ACL_SUCCESS;
}

aclError aclrtGetRunMode(aclrtRunMode* mode) {
    REQUIRE_POINTER(mode);
    *mode = ACL_HOST;
    return ACL_SUCCESS;
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
    REQUIRE_POINTER(context);
    *context = &device_is_set;
    return device_is_set ? ACL_SUCCESS : ACL_ERROR_RT_CONTEXT_NULL;
}

aclError aclrtCreateContext(aclrtContext* context, int32_t device) {
    aclError status = aclrtSetDevice(device);
    return status ? status : aclrtGetCurrentContext(context);
}

aclError aclrtSetCurrentContext(aclrtContext context) {
    REQUIRE_POINTER(context);
    return ACL_SUCCESS;
}

aclError aclrtDestroyContext(aclrtContext context) { return aclrtSetCurrentContext(context); }

aclError aclrtCreateStream(aclrtStream* stream) { return aclrtMallocHost(stream, 1); }

aclError aclrtDestroyStream(aclrtStream stream) {
    RemoveWithLock(failed_streams, stream);
    return aclrtFree(stream);
}

aclError aclrtSynchronizeStream(aclrtStream stream) {
    return RemoveWithLock(failed_streams, stream) ? ACL_ERROR_RT_VECTOR_CORE_EXCEPTION
                                                  : ACL_SUCCESS;
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t) {
    return aclrtSynchronizeStream(stream);
}

aclError aclrtSynchronizeDevice() {
    std::set<void*> failed;
    RunWithGlobalLock([&] { failed.swap(failed_streams); });
    return failed.empty() ? ACL_SUCCESS : ACL_ERROR_RT_VECTOR_CORE_EXCEPTION;
}

// An event is a timespec that stores when it was last recorded.
aclError aclrtCreateEvent(aclrtEvent* event) { return aclrtMallocHost(event, sizeof(timespec)); }
aclError aclrtDestroyEvent(aclrtEvent event) { return aclrtFree(event); }

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream) {
    REQUIRE_POINTER(event);
    clock_gettime(CLOCK_MONOTONIC, static_cast<timespec*>(event));
    return ACL_SUCCESS;
}

aclError aclrtSynchronizeEvent(aclrtEvent event) {
    REQUIRE_POINTER(event);
    return ACL_SUCCESS;
}

aclError aclrtEventElapsedTime(float* milliseconds, aclrtEvent start, aclrtEvent end) {
    REQUIRE(milliseconds && start && end, ACL_ERROR_INVALID_PARAM,
            "milliseconds, start or end is null");
    timespec first = *static_cast<timespec*>(start), last = *static_cast<timespec*>(end);
    *milliseconds = (last.tv_sec - first.tv_sec) * 1e3 + (last.tv_nsec - first.tv_nsec) / 1e6;
    return ACL_SUCCESS;
}

// The wheel's Python functions call this for the outputs that they allocate.
extern "C" void cannpkg_fill_uninitialized(void* memory, size_t size) {
    cannpkg::FillUninitialized(memory, size);
}

aclError aclrtMallocHost(void** memory, size_t size) {
    // The device rounds the size up to 32 bytes and adds 32 more.
    constexpr size_t kPadding = 32, kAlignment = 64;
    REQUIRE_POINTER(memory);
    REQUIRE(size, ACL_ERROR_INVALID_PARAM, "size is 0");
    auto allocation = std::make_unique<cannpkg::GuardedMemory>(
        (std::min(size, SIZE_MAX / 2) + kPadding + kAlignment - 1) / kAlignment * kAlignment);
    *memory = allocation->GetData();
    REQUIRE(*memory, ACL_ERROR_RT_MEMORY_ALLOCATION, "cannot allocate %zu bytes", size);
    RunWithGlobalLock([&] { allocations[*memory] = std::move(allocation); });
    return ACL_SUCCESS;
}

aclError aclrtMalloc(void** memory, size_t size, aclrtMemMallocPolicy) {
    const aclError status = aclrtMallocHost(memory, size);
    if (status == ACL_SUCCESS) cannpkg::FillUninitialized(*memory, size);
    return status;
}

aclError aclrtFree(void* memory) {
    REQUIRE_POINTER(memory);
    REQUIRE(RemoveWithLock(allocations, memory), ACL_ERROR_RT_PARAM_INVALID,
            "%p was not allocated by AscendCL, or is already freed", memory);
    return ACL_SUCCESS;
}

aclError aclrtFreeHost(void* memory) { return aclrtFree(memory); }

aclError aclrtMemcpy(void* dst, size_t dst_size, const void* src, size_t count, aclrtMemcpyKind) {
    if (count == 0) return ACL_SUCCESS;
    REQUIRE_POINTER(dst);
    REQUIRE_POINTER(src);
    REQUIRE(count <= dst_size, ACL_ERROR_RT_PARAM_INVALID,
            "count %zu exceeds the destination size %zu", count, dst_size);
    memmove(dst, src, count);
    return ACL_SUCCESS;
}

aclError aclrtMemcpyAsync(void* dst, size_t dst_size, const void* src, size_t count,
                          aclrtMemcpyKind kind, aclrtStream) {
    return aclrtMemcpy(dst, dst_size, src, count, kind);
}

aclError aclrtMemset(void* dst, size_t dst_size, int32_t byte, size_t count) {
    REQUIRE_POINTER(dst);
    REQUIRE(count <= dst_size, ACL_ERROR_RT_PARAM_INVALID,
            "count %zu exceeds the destination size %zu", count, dst_size);
    memset(dst, byte, count);
    return ACL_SUCCESS;
}

aclError aclrtMemsetAsync(void* dst, size_t dst_size, int32_t byte, size_t count, aclrtStream) {
    return aclrtMemset(dst, dst_size, byte, count);
}

size_t aclDataTypeSize(aclDataType type) {
    switch (int(type)) {
#define DATA_TYPE_SIZE_CASE(name, number, bits, text) \
    case number: return (bits + 7) / 8;
        CANNPKG_DATA_TYPES(DATA_TYPE_SIZE_CASE)
    }
    return 0;
}

float aclFloat16ToFloat(aclFloat16 value) { return op::fp16_t(value); }
aclFloat16 aclFloatToFloat16(float value) { return op::fp16_t(value).val; }
