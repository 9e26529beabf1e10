// Prints an operator's output for the input {1, 2, 3}. The macros PLAN and LAUNCH name the first
// and second phase of its aclnn function.
#include <cstdio>

#include "acl/acl.h"

int main() {
    float values[] = {1, 2, 3};
    const int64_t length = 3, stride = 1;
    void *x, *y, *workspace;
    aclrtStream stream;
    if (aclInit(nullptr) || aclrtSetDevice(0) || aclrtCreateStream(&stream) ||
        aclrtMalloc(&x, sizeof values, ACL_MEM_MALLOC_HUGE_FIRST) ||
        aclrtMalloc(&y, sizeof values, ACL_MEM_MALLOC_HUGE_FIRST) ||
        aclrtMemcpy(x, sizeof values, values, sizeof values, ACL_MEMCPY_HOST_TO_DEVICE)) {
        return 1;
    }
    const auto create_tensor = [&](void* data) {
        return aclCreateTensor(&length, 1, ACL_FLOAT, &stride, 0, ACL_FORMAT_ND, &length, 1, data);
    };
    uint64_t workspace_size;
    aclOpExecutor* executor;
    if (PLAN(create_tensor(x), create_tensor(y), &workspace_size, &executor) ||
        aclrtMalloc(&workspace, workspace_size + 1, ACL_MEM_MALLOC_HUGE_FIRST) ||
        LAUNCH(workspace, workspace_size, executor, stream) || aclrtSynchronizeStream(stream) ||
        aclrtMemcpy(values, sizeof values, y, sizeof values, ACL_MEMCPY_DEVICE_TO_HOST)) {
        return 2;
    }
    std::printf("%g %g %g", values[0], values[1], values[2]);
}
