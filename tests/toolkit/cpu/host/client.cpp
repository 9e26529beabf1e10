// client SCENARIO: runs the named scenario and prints its outputs, or the status of a failure.
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "acl/acl.h"
#include "aclnn_bump.h"
#include "aclnn_echo.h"
#include "aclnn_echo_v2.h"
#include "aclnn_rearrange.h"
#include "aclnn_total.h"

using Dims = std::vector<int64_t>;

static aclrtStream stream;
static uint64_t workspace_size;
static aclOpExecutor* executor;

static void RequireSuccess(int status) {
    if (status == 0) return;
    const char* message = aclGetRecentErrMsg();
    printf("status %d\nsync %d\n%s", status, aclrtSynchronizeStream(stream), message);
    exit(0);
}

template <class T, aclDataType kType>
struct Buffer {
    Buffer(std::vector<T> values) : count(values.size()) {
        RequireSuccess(aclrtMalloc(&data, count * sizeof(T), ACL_MEM_MALLOC_HUGE_FIRST));
        RequireSuccess(aclrtMemcpy(data, count * sizeof(T), values.data(), count * sizeof(T),
                                   ACL_MEMCPY_HOST_TO_DEVICE));
    }
    aclTensor* CreateView(Dims dims, Dims strides = {}, int64_t offset = 0,
                          aclFormat format = ACL_FORMAT_ND) {
        return aclCreateTensor(dims.data(), dims.size(), kType,
                               strides.empty() ? nullptr : strides.data(), offset, format, &count,
                               1, data);
    }
    operator aclTensor*() { return CreateView({count}); }
    void Print() {
        for (int64_t i = 0; i < count; ++i) {
            const char separator = i + 1 == count ? '\n' : ' ';
            printf("%g%c", double(static_cast<T*>(data)[i]), separator);
        }
    }

    int64_t count;
    void* data;
};
using Floats = Buffer<float, ACL_FLOAT>;
using Ints = Buffer<int32_t, ACL_INT32>;
using Longs = Buffer<int64_t, ACL_INT64>;

static void RunSecondPhase(aclnnStatus first_phase_status, decltype(aclnnBump) second_phase) {
    RequireSuccess(first_phase_status);
    void* workspace = nullptr;
    if (workspace_size) {
        RequireSuccess(aclrtMalloc(&workspace, workspace_size, ACL_MEM_MALLOC_HUGE_FIRST));
    }
    RequireSuccess(second_phase(workspace, workspace_size, executor, stream));
    RequireSuccess(aclrtSynchronizeStream(stream));
}

static aclScalar* CreateIntScalar(int32_t value) { return aclCreateScalar(&value, ACL_INT32); }
static aclIntArray* CreateIntArray(Dims values) {
    return aclCreateIntArray(values.data(), values.size());
}
static aclTensorList* CreateTensorList(std::vector<aclTensor*> tensors) {
    return aclCreateTensorList(tensors.data(), tensors.size());
}

static void RunEcho(aclTensor* x, aclTensor* extra = nullptr, int64_t size = 3,
                    size_t output_length = 14) {
    Floats out(std::vector<float>(output_length, 0));
    RunSecondPhase(aclnnEchoGetWorkspaceSize(x, extra, CreateIntScalar(2), CreateIntArray({5, 6}),
                                             size, 0.5, false, nullptr, nullptr, nullptr, nullptr,
                                             out, &workspace_size, &executor),
                   aclnnEcho);
    out.Print();
}

static void RunEchoWithAllArguments() {
    float floats[] = {1.5, 2.5};
    bool flags[] = {true};
    char mode[] = "edge";
    Floats out(std::vector<float>(13, 0));
    RunSecondPhase(aclnnEchoV2TensorGetWorkspaceSize(
                       Floats({0}), Ints({30, 0, 0}), CreateIntScalar(2), Longs({9}), 3, 0.5, true,
                       mode, CreateIntArray({4}), aclCreateFloatArray(floats, 2),
                       aclCreateBoolArray(flags, 1), 11, out, &workspace_size, &executor),
                   aclnnEchoV2);
    out.Print();
}

template <class Values>
static void RunTotal() {
    Values sum({9, 9});
    Longs count({9});
    RunSecondPhase(aclnnTotalGetWorkspaceSize(
                       CreateTensorList({Values({1, 2}), Values({10, 20}), Values({100, 200})}),
                       sum, count, &workspace_size, &executor),
                   aclnnTotal);
    printf("%lu\n", workspace_size);
    sum.Print();
    count.Print();
}

static void RunTotalWithoutWorkspace() {
    RequireSuccess(aclnnTotalGetWorkspaceSize(CreateTensorList({Floats({1})}), Floats({0}),
                                              Longs({0}), &workspace_size, &executor));
    RequireSuccess(aclnnTotal(nullptr, 0, executor, stream));
}

static void QueryOutputShapes() {
    int64_t unknown = -2, *dims;
    aclTensor* outputs[2];
    for (auto& output : outputs) {
        output = aclCreateTensor(&unknown, 1, ACL_DT_UNDEFINED, nullptr, 0, ACL_FORMAT_ND, nullptr,
                                 0, nullptr);
    }
    RequireSuccess(
        aclnnTotalGetWorkspaceSize(CreateTensorList({Ints({1, 2, 3}).CreateView({1, 3})}),
                                   outputs[0], outputs[1], &workspace_size, &executor));
    for (aclTensor* output : outputs) {
        aclDataType type;
        uint64_t rank;
        RequireSuccess(aclGetDataType(output, &type) | aclGetViewShape(output, &dims, &rank));
        printf("%d %lu %ld\n", type, rank, dims[rank - 1]);
    }
}

static void RunBump(Dims dims, Dims strides = {}, int64_t offset = 0,
                    aclFormat format = ACL_FORMAT_ND) {
    Floats x({0, 10, 20, 30, 40});
    aclTensor* view = x.CreateView(dims, strides, offset, format);
    aclnnStatus first_phase_status = aclnnBumpGetWorkspaceSize(view, &workspace_size, &executor);
    aclDestroyTensor(view);
    RunSecondPhase(first_phase_status, aclnnBump);
    x.Print();
}

static void RunRepeatableExecutor() {
    Floats first({1}), second({5});
    aclTensor* x = first;
    RequireSuccess(aclnnBumpGetWorkspaceSize(x, &workspace_size, &executor));
    RunSecondPhase(aclSetAclOpExecutorRepeatable(executor), aclnnBump);
    RunSecondPhase(0, aclnnBump);
    RunSecondPhase(aclSetInputTensorAddr(executor, 0, x, second.data), aclnnBump);
    RequireSuccess(aclDestroyAclOpExecutor(executor));
    first.Print();
    second.Print();
}

static void RunRearrange(Dims dims = {2, 3}) {
    Longs out(std::vector<int64_t>(16, -1));
    RunSecondPhase(aclnnRearrangeGetWorkspaceSize(
                       Ints({1, 4, 2, 5, 3, 6}).CreateView(dims, {1, 2}), CreateIntScalar(2),
                       out.CreateView({2, 2, 2}, {8, 4, 2}, 1), &workspace_size, &executor),
                   aclnnRearrange);
    out.Print();
}

static void PrintPromotedTypes() {
    for (int a, b; scanf("%d %d", &a, &b) == 2;)
        printf("%d\n", PromoteTypes(aclDataType(a), aclDataType(b)));
}

static void PrintInvalidMemoryCallStatuses() {
    Floats x({1});
    printf("%d ", aclrtMemcpy(x.data, 4, "12345", 5, ACL_MEMCPY_HOST_TO_DEVICE));
    printf("%d ", aclrtFree(x.data));
    printf("%d ", aclrtFree(x.data));
    printf("%d\n", aclrtSetDevice(1));
}

int main(int, char** arguments) {
    RequireSuccess(aclInit(nullptr) | aclrtSetDevice(0) | aclrtCreateStream(&stream));
    const std::map<std::string, void (*)()> scenarios = {
        {"soc", [] { puts(aclrtGetSocName()); }},
        {"memory", PrintInvalidMemoryCallStatuses},
        {"echo", [] { RunEcho(Floats({0})); }},
        {"echo-everything", RunEchoWithAllArguments},
        {"echo-null", [] { RunEcho(nullptr); }},
        {"echo-ints", [] { RunEcho(Ints({0})); }},
        {"echo-float-extra", [] { RunEcho(Floats({0}), Floats({0})); }},
        {"echo-strided", [] { RunEcho(Floats({0, 0, 0}).CreateView({2}, {2})); }},
        {"echo-refused", [] { RunEcho(Floats({0}), nullptr, -3); }},
        {"echo-overrun", [] { RunEcho(Floats({0}), nullptr, 3, 1); }},
        {"total-floats", RunTotal<Floats>},
        {"total-ints", RunTotal<Ints>},
        {"total-no-workspace", RunTotalWithoutWorkspace},
        {"total-shapes", QueryOutputShapes},
        {"bump", [] { RunBump({5}); }},
        {"bump-strided", [] { RunBump({2}, {2}, 1); }},
        {"bump-empty", [] { RunBump({0, 5}); }},
        {"bump-nchw", [] { RunBump({1, 1, 1, 2}, {}, 0, ACL_FORMAT_NCHW); }},
        {"bump-repeat", RunRepeatableExecutor},
        {"rearrange", [] { RunRearrange(); }},
        {"rearrange-flat", [] { RunRearrange({6}); }},
        {"promote", PrintPromotedTypes},
    };
    scenarios.at(arguments[1])();
    return aclrtDestroyStream(stream) | aclrtResetDevice(0) | aclFinalize();
}
