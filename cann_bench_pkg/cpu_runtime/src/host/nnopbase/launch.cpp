// Kernel selection, tiling, and the step that runs the kernel.
#include <cannpkg_launch.h>

#include "nnopbase/call.h"

namespace cannpkg {
namespace {

constexpr size_t kTilingCapacity = 800 * 1024;
constexpr uint32_t kMaxBlockCount = 65535;

// Formats a tensor key for messages, such as `(float32,float16:NCHW)`. The format ND is omitted.
std::string FormatTensorKey(const std::string& tensor_key) {
    std::string text;
    for (const std::string& tensor : SplitString(tensor_key, '/')) {
        int type = 0, format = 0;
        sscanf(tensor.c_str(), "%d,%d", &type, &format);
        text.append(text.empty() ? "" : ",").append(OpsInfoName(ge::DataType(type)));
        if (format == ge::FORMAT_ND) continue;
        text += ":" + ge::TypeUtils::FormatToSerialString(ge::Format(format));
    }
    return "(" + text + ")";
}

Kernel SelectKernel(const OperatorCall& call) {
    std::string tensor_key;
    for (bool as_nd : {false, !call.definition.HasValue("strict_formats", "true")}) {
        tensor_key = BuildTensorKey(call.inputs, as_nd) + BuildTensorKey(call.outputs, as_nd);
        Kernel kernel = FindKernel(call.providers, tensor_key, call.is_handwritten);
        if (kernel.provider) return kernel;
    }
    std::string message = "no kernel matches " + FormatTensorKey(tensor_key) + ". The index lists:";
    for (const auto& key : ListTensorKeys(call.providers.front())) {
        message += " " + FormatTensorKey(key);
    }
    throw StatusError{
        call.is_handwritten ? ACLNN_ERR_INNER_FIND_KERNEL_ERROR : ACLNN_ERR_PARAM_INVALID, message};
}

// One argument of the kernel's entry. It copies the views, because the client may destroy them
// before the launch.
struct KernelArgument {
    std::string name;
    bool is_dynamic, is_output;
    std::list<aclTensor> tensors;
    std::vector<CannpkgTensor> members;
    CannpkgTensorList list;

    uint8_t* ResolveAddress(std::vector<CannpkgSpan>& memory) {
        members.clear();
        for (const aclTensor& tensor : tensors) {
            auto data = static_cast<uint8_t*>(RequireTensorData(tensor, name));
            members.push_back({data, &tensor.view_shape[0], tensor.view_shape.GetDimNum()});
            memory.push_back({name.c_str(), data, tensor.GetSpanBytes(), is_output});
        }
        list = {members.data(), members.size()};
        if (is_dynamic) return reinterpret_cast<uint8_t*>(&list);
        return members.empty() ? nullptr : members[0].data;
    }
};

struct LaunchStep {
    int (*launch_kernel)(const CannpkgLaunch*);
    uint32_t core_count;
    uint64_t ub_size;
    uint64_t tiling_key = 0, workspace_size = 0;
    uint32_t block_count = 0;
    std::string tiling_data = {};
    std::list<KernelArgument> tensor_arguments = {};

    void operator()(void* workspace) {
        std::vector<CannpkgSpan> memory;
        std::vector<uint8_t*> arguments;
        for (KernelArgument& argument : tensor_arguments) {
            arguments.push_back(argument.ResolveAddress(memory));
        }
        auto append_argument = [&](const char* name, void* data, size_t size) {
            arguments.push_back(static_cast<uint8_t*>(data));
            memory.push_back({name, arguments.back(), size, false});
        };
        append_argument("workspace", workspace_size ? workspace : nullptr, workspace_size);
        append_argument("tiling", tiling_data.data(), tiling_data.size());

        char error[2048] = "";
        const CannpkgLaunch launch{
            tiling_key,       block_count,   core_count,    ub_size, arguments.data(),
            arguments.size(), memory.data(), memory.size(), error,   sizeof error};
        int status;
        RunOnDevice([&] { status = launch_kernel(&launch); });
        Require(status == 0, ACLNN_ERR_RUNTIME_ERROR, error);
    }
};

void RunTiling(const OperatorCall& call, const Provider& provider, LaunchStep& launch) {
    auto require = [](bool condition, const std::string& message) {
        Require(condition, ACLNN_ERR_INNER_TILING_ERROR, message);
    };
    const Registration& registration = provider.LoadTilingRegistration();
    std::unique_ptr<void, void (*)(void*)> info(nullptr, registration.destroy_compile_info);
    // As on a device, TilingParse runs only for hand-written aclnn functions.
    if (registration.parse && call.is_handwritten) {
        gert::TilingParseContext context{{}, provider.soc, registration.create_compile_info()};
        info.reset(context.compile_info);
        call.PopulateContext(context);
        require(registration.parse(&context) == ge::GRAPH_SUCCESS,
                "the TilingParse function failed");
    }

    std::unique_ptr<void, void (*)(void*)> buffer(calloc(kTilingCapacity, 1), free);
    gert::TilingContext context;
    call.PopulateContext(context);
    context.platform = provider.soc;
    context.compile_info = info.get();
    context.tiling_data = {buffer.get(), kTilingCapacity, 0};
    TilingFunction tiling = registration.definition.ai_core.tiling;
    require(tiling && tiling(&context) == ge::GRAPH_SUCCESS, "the tiling function failed");
    require(context.block_count > 0 && context.block_count <= kMaxBlockCount,
            "the tiling function set a block count of " + std::to_string(context.block_count) +
                ". SetBlockDim accepts 1 to " + std::to_string(kMaxBlockCount));
    require(context.tiling_data.size <= kTilingCapacity,
            "the tiling data size " + std::to_string(context.tiling_data.size) +
                " exceeds the capacity of " + std::to_string(kTilingCapacity) + " bytes");

    launch.tiling_key = context.tiling_key;
    launch.block_count = context.block_count;
    size_t padded_size = (context.tiling_data.size + 7) / 8 * 8;
    launch.tiling_data.assign(static_cast<char*>(buffer.get()), padded_size);
    for (size_t i = 0; i < context.workspace_count; ++i) {
        launch.workspace_size += context.workspaces[i];
    }
}

// InitValue is one value, or one for each of the output's declared types.
void AddInitialFill(aclOpExecutor* executor, const Operand& output, const aclTensor& tensor) {
    if (tensor.IsEmpty()) return;
    std::vector<std::string> values = SplitString(output.param->Get("init"), ',');
    const std::string& value =
        values.at(values.size() > 1 ? output.FindDataTypeIndex(tensor.type) : 0);
    aclTensor fill_source(tensor.view_shape, tensor.type, ge::FORMAT_ND);
    fill_source.strides.assign(fill_source.strides.size(), 0);
    // The value is written as `number` or `dtype:number`.
    const size_t colon = value.find(':');
    const char* number = value.c_str() + (colon == value.npos ? 0 : colon + 1);
    WriteElement(strtold(number, nullptr), fill_source.GetData(), tensor.type);
    AddCopy(executor, fill_source, tensor);
}

bool AreAllOutputsEmpty(const OperatorCall& call) {
    for (const Operand& output : call.outputs) {
        for (const aclTensor* tensor : output.tensors) {
            if (!tensor->IsEmpty()) return false;
        }
    }
    return !call.outputs.empty();
}

}  // namespace

void AddLaunch(aclOpExecutor* executor, const OperatorCall& call) {
    Kernel kernel = SelectKernel(call);
    if (AreAllOutputsEmpty(call)) return;
    LaunchStep launch{kernel.launch_kernel, kernel.provider->soc->vector_cores,
                      kernel.provider->soc->ub_size};
    RunTiling(call, *kernel.provider, launch);
    for (const auto* operands : {&call.inputs, &call.outputs}) {
        for (const Operand& operand : *operands) {
            Require(!operand.param->Get("outputShapeDependOnCompute"), ACLNN_ERR_INNER,
                    "the CPU toolkit does not support OutputShapeDependOnCompute");
            KernelArgument& argument = launch.tensor_arguments.emplace_back();
            argument.name = operand.GetName();
            argument.is_dynamic = operand.param->HasValue("paramType", "dynamic");
            argument.is_output = operands == &call.outputs;
            for (const aclTensor* tensor : operand.tensors) {
                argument.tensors.push_back(*tensor);
                if (operand.param->Get("init")) AddInitialFill(executor, operand, *tensor);
            }
        }
    }
    executor->workspace_size = std::max(executor->workspace_size, launch.workspace_size);
    executor->steps.emplace_back(launch);
}

}  // namespace cannpkg
