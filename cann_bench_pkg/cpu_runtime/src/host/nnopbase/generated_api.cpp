// The first phase of a generated aclnn function: the argument conversions, checks and copies that a
// hand-written function performs explicitly.
#include <cannpkg/shape_util.h>

#include "nnopbase/call.h"

namespace cannpkg {
namespace {

// Returns the dtype that To() declares for a scalar input, or else the dtype of `scalar`.
op::DataType ResolveScalarType(const OperatorCall& call, const Operand& input,
                               const aclScalar& scalar) {
    if (const char* name = input.param->Get("to_dtype")) return ParseOpsInfoName(name);
    for (const Operand& other : call.inputs) {
        if (input.param->HasValue("to_input", other.GetName().c_str()) && !other.tensors.empty()) {
            return other.tensors[0]->type;
        }
    }
    return scalar.type;
}

const aclTensor* ConvertScalarsToTensor(aclOpExecutor* executor, const OperatorCall& call,
                                        const Operand& input, const aclScalarList& scalars) {
    Require(scalars.Size() && !std::count(scalars.begin(), scalars.end(), nullptr),
            ACLNN_ERR_PARAM_NULLPTR, input.GetName() + " is empty or contains a null scalar");
    op::DataType type = ResolveScalarType(call, input, *scalars[0]);
    aclTensor* tensor = executor->AllocTensor({int64_t(scalars.Size())}, type);
    for (uint64_t i = 0; i < scalars.Size(); ++i) {
        void* element = static_cast<char*>(tensor->GetData()) + i * op::TypeSize(type);
        Convert(scalars[i]->bytes, scalars[i]->type, element, type);
    }
    return tensor;
}

// Returns a tensor for an input passed as a scalar, a scalar list or an array, or else null.
const aclTensor* ConvertValuesToTensor(aclOpExecutor* executor, const OperatorCall& call,
                                       const Operand& input) {
    const Argument& argument = input.argument;
    const aclScalar* scalar = static_cast<const aclScalar*>(argument.pointer);
    switch (argument.kind) {
        case Argument::kScalar:
            return ConvertScalarsToTensor(executor, call, input, aclScalarList(&scalar, 1));
        case Argument::kScalarList:
            return ConvertScalarsToTensor(executor, call, input, argument.As<aclScalarList>());
        case Argument::kInts:
            return executor->ConvertToTensor(&argument.As<aclIntArray>(), ge::DT_INT64);
        case Argument::kFloats:
            return executor->ConvertToTensor(&argument.As<aclFloatArray>(), ge::DT_FLOAT);
        case Argument::kBools:
            return executor->ConvertToTensor(&argument.As<aclBoolArray>(), ge::DT_BOOL);
        default: return nullptr;
    }
}

// Returns the dtype of `output` in the first kernel that matches the inputs, or else its first
// declared dtype.
op::DataType FindOutputTypeInIndex(const OperatorCall& call, const Operand& output) {
    std::string inputs = BuildTensorKey(call.inputs, true) + "/";
    size_t index = 0;
    for (auto other = call.outputs.begin(); &*other != &output; ++other) {
        if (!other->IsOptional()) ++index;
    }
    for (const std::string& key : ListTensorKeys(call.providers.front())) {
        if (output.IsOptional() || key.rfind(inputs, 0) != 0) continue;
        return ge::DataType(std::stoi(SplitString(key.substr(inputs.size()), '/').at(index)));
    }
    const char* declared = output.param->Get("dtype");
    return declared ? ParseOpsInfoName(SplitString(declared, ',').at(0)) : ge::DT_UNDEFINED;
}

// Infers the shape of each output of unknown rank, and its dtype if that is DT_UNDEFINED. Returns
// whether there was such an output.
bool InferUnknownOutputs(const OperatorCall& call) {
    std::vector<gert::Tensor> shapes, types;
    size_t count = 0;
    for (const Operand& output : call.outputs) {
        for (const aclTensor* argument : output.tensors) {
            size_t index = count++;
            if (!Ops::Base::IsUnknownRank(argument->view_shape)) continue;
            if (shapes.empty()) {
                shapes = call.InferShapes();
                types = call.InferTypes();
            }
            aclTensor* tensor = const_cast<aclTensor*>(argument);
            tensor->SetAllShapes(shapes[index].GetOriginShape());
            if (tensor->type == ge::DT_UNDEFINED) tensor->type = types[index].type;
            if (tensor->type == ge::DT_UNDEFINED) {
                tensor->type = FindOutputTypeInIndex(call, output);
            }
        }
    }
    return !shapes.empty();
}

void CheckTensors(const Operand& operand) {
    for (const aclTensor* tensor : operand.tensors) {
        // Kernel lookup validates the dtypes that are part of the key.
        bool in_key = tensor == operand.tensors[0] && !operand.IsOptional();
        Require(
            in_key || !operand.param->Get("dtype") || operand.FindDataTypeIndex(tensor->type) >= 0,
            ACLNN_ERR_PARAM_INVALID,
            operand.GetName() + " does not support dtype " + OpsInfoName(tensor->type));
        for (int64_t size : op::ToShapeVector(tensor->view_shape)) {
            Require(size >= 0, ACLNN_ERR_PARAM_INVALID,
                    operand.GetName() + " has a negative dimension");
        }
    }
}

using CopyMap = std::map<const aclTensor*, const aclTensor*>;

CopyMap MakeInputsContiguous(aclOpExecutor* executor, OperatorCall& call) {
    CopyMap copies;
    for (Operand& input : call.inputs) {
        for (const aclTensor*& tensor : input.tensors) {
            if (op::IsContiguous(tensor) || input.param->HasValue("strided", "ignore")) continue;
            Require(input.param->Get("strided"), ACLNN_ERR_INNER,
                    input.GetName() +
                        " is not contiguous. Declare it with AutoContiguous() or "
                        "IgnoreContiguous()");
            const aclTensor*& copy = copies[tensor];
            if (!copy) copy = AddContiguousCopy(executor, *tensor, tensor->type);
            tensor = copy;
        }
    }
    return copies;
}

// Redirects each output that aliases a copied input to that copy. Returns the copies to write back.
CopyMap RedirectOutputs(OperatorCall& call, const CopyMap& inputs) {
    CopyMap write_backs;
    for (Operand& output : call.outputs) {
        bool ignores_strides = output.param->HasValue("strided", "ignore");
        for (const Operand& input : call.inputs) {
            ignores_strides |=
                input.GetName() == output.GetName() && input.param->HasValue("strided", "ignore");
        }
        for (const aclTensor*& tensor : output.tensors) {
            if (auto copy = inputs.find(tensor); copy != inputs.end()) {
                write_backs.insert(*copy);
                tensor = copy->second;
            }
            Require(ignores_strides || op::IsContiguous(tensor), ACLNN_ERR_PARAM_INVALID,
                    output.GetName() + " is not contiguous, and a device would ignore its strides");
        }
    }
    return write_backs;
}

}  // namespace

aclnnStatus Prepare(const char* type, Arguments arguments, uint64_t* workspace_size,
                    aclOpExecutor** result) {
    return CatchAndLogErrors(type, [&] {
        Require(workspace_size && result, ACLNN_ERR_PARAM_NULLPTR,
                "workspaceSize or executor is null");
        *workspace_size = 0;
        *result = nullptr;
        UniqueExecutor executor;
        OperatorCall call(type, arguments, false);
        for (Operand& input : call.inputs) {
            const aclTensor* converted = ConvertValuesToTensor(executor.get(), call, input);
            if (converted) input.tensors.push_back(converted);
        }
        if (InferUnknownOutputs(call)) return;
        for (const Operand& input : call.inputs) CheckTensors(input);
        for (const Operand& output : call.outputs) CheckTensors(output);

        CopyMap write_backs = RedirectOutputs(call, MakeInputsContiguous(executor.get(), call));
        AddLaunch(executor.get(), call);
        for (auto [view, copy] : write_backs) AddCopy(executor.get(), *copy, *view);
        *workspace_size = executor->GetWorkspaceSize();
        executor.ReleaseTo(result);
    });
}

}  // namespace cannpkg
