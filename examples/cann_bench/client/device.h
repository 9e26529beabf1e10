// RAII wrappers for the acl calls that every aclnn program makes.
#ifndef CLIENT_DEVICE_H
#define CLIENT_DEVICE_H

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"

#define CHECK(call) CheckStatus(call, #call)

inline void CheckStatus(int status, const char* call) {
    if (status != ACL_SUCCESS) {
        const char* reason = aclGetRecentErrMsg();
        std::fprintf(stderr, "%s failed with status %d. %s\n", call, status, reason ? reason : "");
        std::exit(1);
    }
}

class DeviceMemory {
public:
    explicit DeviceMemory(size_t size) {
        if (size > 0) {
            CHECK(aclrtMalloc(&address, size, ACL_MEM_MALLOC_HUGE_FIRST));
        }
    }
    DeviceMemory(const DeviceMemory&) = delete;
    ~DeviceMemory() {
        if (address != nullptr) {
            aclrtFree(address);
        }
    }

    void* address = nullptr;
};

template <typename T>
class Tensor {
public:
    Tensor(const std::vector<int64_t>& shape, aclDataType type, const std::vector<T>& values)
        : byteCount_(values.size() * sizeof(T)), memory_(byteCount_) {
        std::vector<int64_t> strides(shape.size(), 1);
        for (size_t i = shape.size(); i > 1; --i) {
            strides[i - 2] = strides[i - 1] * shape[i - 1];
        }
        CopyBytes(memory_.address, values.data(), ACL_MEMCPY_HOST_TO_DEVICE);
        handle_ = aclCreateTensor(shape.data(), shape.size(), type, strides.data(), 0,
                                  ACL_FORMAT_ND, shape.data(), shape.size(), memory_.address);
    }
    ~Tensor() { aclDestroyTensor(handle_); }

    operator aclTensor*() const { return handle_; }

    std::vector<T> CopyToHost() const {
        std::vector<T> values(byteCount_ / sizeof(T));
        CopyBytes(values.data(), memory_.address, ACL_MEMCPY_DEVICE_TO_HOST);
        return values;
    }

private:
    void CopyBytes(void* dst, const void* src, aclrtMemcpyKind kind) const {
        if (byteCount_ > 0) {
            CHECK(aclrtMemcpy(dst, byteCount_, src, byteCount_, kind));
        }
    }

    size_t byteCount_;
    DeviceMemory memory_;
    aclTensor* handle_;
};

class Device {
public:
    Device() {
        CHECK(aclInit(nullptr));
        CHECK(aclrtSetDevice(0));
        CHECK(aclrtCreateStream(&stream_));
    }
    Device(const Device&) = delete;
    ~Device() {
        aclrtDestroyStream(stream_);
        aclrtResetDevice(0);
        aclFinalize();
    }

    // An aclnn operator has two phases: `firstPhase` creates the executor, and `secondPhase` runs
    // it.
    template <typename FirstPhase, typename SecondPhase, typename... Arguments>
    void Run(FirstPhase firstPhase, SecondPhase secondPhase, const Arguments&... arguments) {
        uint64_t size = 0;
        aclOpExecutor* executor = nullptr;
        CHECK(firstPhase(arguments..., &size, &executor));
        const DeviceMemory workspace(size);
        CHECK(secondPhase(workspace.address, size, executor, stream_));
        CHECK(aclrtSynchronizeStream(stream_));
    }

private:
    aclrtStream stream_ = nullptr;
};

#endif
