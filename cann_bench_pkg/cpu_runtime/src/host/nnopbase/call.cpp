// Binds the arguments of a call to the operator's definition.
#include "nnopbase/call.h"

namespace cannpkg {
namespace {

using ArgumentList = std::initializer_list<Argument>;

ArgumentList SelectArguments(Arguments arguments, ArgumentGroup::Role role) {
    for (const ArgumentGroup& group : arguments) {
        if (group.role == role) return group.values;
    }
    return {};
}

std::list<Operand> BindOperands(const std::list<ops::OpParamDef>& params, ArgumentList values) {
    Require(values.size() <= params.size(), ACLNN_ERR_PARAM_INVALID,
            "expected at most " + std::to_string(params.size()) + " tensor arguments, got " +
                std::to_string(values.size()));
    std::list<Operand> operands;
    const Argument* next = values.begin();
    for (const ops::OpParamDef& param : params) {
        Operand operand{&param, next == values.end() ? nullptr : *next++, {}};
        Require(operand.argument.pointer || operand.IsOptional(), ACLNN_ERR_PARAM_NULLPTR,
                operand.GetName() + " is null");
        if (operand.argument.kind == Argument::kTensor) {
            operand.tensors.push_back(&operand.argument.As<aclTensor>());
        } else if (operand.argument.kind == Argument::kTensorList) {
            for (const aclTensor* member : operand.argument.As<aclTensorList>()) {
                Require(member, ACLNN_ERR_PARAM_NULLPTR,
                        operand.GetName() + " contains a null tensor");
                operand.tensors.push_back(member);
            }
        }
        operands.push_back(operand);
    }
    return operands;
}

char* AllocateElements(aclOpExecutor& owner, int64_t count, op::DataType type) {
    return static_cast<char*>(owner.AllocTensor({count}, type)->GetData());
}

template <class T>
const void* StoreValue(aclOpExecutor& owner, const T& value) {
    return memcpy(AllocateElements(owner, sizeof value, ge::DT_UINT8), &value, sizeof value);
}

template <class T>
const void* StoreList(aclOpExecutor& owner, const aclArray<T>& list) {
    return StoreValue(owner, gert::ContinuousVector{list.GetData(), list.Size()});
}

long double ParseNumber(const char* text) {
    return strcmp(text, "true") == 0 ? 1 : strtold(text, nullptr);
}

const void* StoreDefaultList(aclOpExecutor& owner, const std::string& text, op::DataType type) {
    Json list = Json::Parse(text, "the default " + text);
    char* data = AllocateElements(owner, list.items.size(), type);
    char* next = data;
    for (const Json& item : list.items) {
        WriteElement(ParseNumber(item.text.c_str()), next, type);
        next += op::TypeSize(type);
    }
    return StoreValue(owner, gert::ContinuousVector{data, list.items.size()});
}

// Converts `number` to the attribute's declared type, regardless of the type that the caller
// passed.
const void* StoreNumber(aclOpExecutor& owner, const ops::OpAttrDef& attr, long double number) {
    if (attr.HasValue("type", "float")) return StoreValue(owner, float(number));
    if (attr.HasValue("type", "bool")) return StoreValue(owner, number != 0);
    return StoreValue(owner, int64_t(number));
}

const void* StoreDefault(aclOpExecutor& owner, const ops::OpAttrDef& attr) {
    Require(attr.HasValue("paramType", "optional"), ACLNN_ERR_PARAM_NULLPTR,
            attr.Get("name") + std::string(" is null"));
    const char* text = attr.Get("defaultValue");
    if (attr.HasValue("type", "listInt")) return StoreDefaultList(owner, text, ge::DT_INT64);
    if (attr.HasValue("type", "listFloat")) return StoreDefaultList(owner, text, ge::DT_FLOAT);
    if (attr.HasValue("type", "listBool")) return StoreDefaultList(owner, text, ge::DT_BOOL);
    if (!text || attr.HasValue("type", "str")) return text;
    return StoreNumber(owner, attr, ParseNumber(text));
}

const void* StoreAttribute(aclOpExecutor& owner, const ops::OpAttrDef& attr,
                           const Argument& value) {
    switch (value.kind) {
        case Argument::kNumber: return StoreNumber(owner, attr, value.number);
        case Argument::kScalar:
            if (attr.HasValue("type", "int")) {
                return StoreValue(owner, value.As<aclScalar>().ToInt64());
            }
            return StoreNumber(owner, attr, value.As<aclScalar>().ToDouble());
        case Argument::kText: return value.pointer;
        case Argument::kInts: return StoreList(owner, value.As<aclIntArray>());
        case Argument::kFloats: return StoreList(owner, value.As<aclFloatArray>());
        case Argument::kBools: return StoreList(owner, value.As<aclBoolArray>());
        default: return StoreDefault(owner, attr);
    }
}

gert::Operands ToContextOperands(const std::list<Operand>& operands) {
    gert::Operands result;
    for (const Operand& operand : operands) {
        result.anchors.push_back({result.tensors.size(), operand.tensors.size()});
        for (const aclTensor* tensor : operand.tensors) {
            bool is_private_format = op::IsPrivateFormat(tensor->storage_format);
            result.tensors.push_back({
                {tensor->type, {tensor->original_format, tensor->storage_format}},
                {tensor->view_shape,
                 is_private_format ? tensor->storage_shape : tensor->view_shape},
                tensor->GetData(),
            });
        }
    }
    return result;
}

}  // namespace

int Operand::FindDataTypeIndex(op::DataType type) const {
    std::vector<std::string> types =
        SplitString(param->Get("dtype") ? param->Get("dtype") : "", ',');
    auto found = std::find(types.begin(), types.end(), OpsInfoName(type));
    return found == types.end() ? -1 : found - types.begin();
}

OperatorCall::OperatorCall(const char* type, Arguments arguments, bool is_handwritten)
    : type(type),
      is_handwritten(is_handwritten),
      providers(FindProviders(type)),
      definition(providers.front().LoadTilingRegistration().definition),
      config(definition.MergeConfigForSoc(providers.front().soc->name)),
      inputs(BindOperands(config.inputs, SelectArguments(arguments, ArgumentGroup::kInputs))),
      outputs(BindOperands(config.outputs, SelectArguments(arguments, ArgumentGroup::kOutputs))) {
    ArgumentList values = SelectArguments(arguments, ArgumentGroup::kAttributes);
    auto attr = definition.attrs.begin();
    for (const Argument& value : values) {
        if (attr == definition.attrs.end()) break;
        attrs.values.push_back(StoreAttribute(scratch, *attr, value));
        ++attr;
    }
}

void OperatorCall::PopulateContext(gert::ExtendedKernelContext& context) const {
    context = {type, ToContextOperands(inputs), ToContextOperands(outputs), attrs};
}

std::vector<gert::Tensor> OperatorCall::InferShapes() const {
    InferShapeFunction infer = providers.front().LoadProtoRegistration().definition.infer_shape;
    gert::InferShapeContext context;
    PopulateContext(context);
    for (size_t i = 0; context.GetOutputShape(i); ++i) *context.GetOutputShape(i) = {};
    if (infer && infer(&context) == ge::GRAPH_SUCCESS) return context.outputs.tensors;
    throw StatusError{
        ACLNN_ERR_INNER_INFERSHAPE_ERROR,
        infer ? "the InferShape function failed" : "no InferShape function is registered"};
}

std::vector<gert::Tensor> OperatorCall::InferTypes() const {
    InferDataTypeFunction infer =
        providers.front().LoadProtoRegistration().definition.infer_data_type;
    gert::InferDataTypeContext context;
    PopulateContext(context);
    if (!infer || infer(&context) == ge::GRAPH_SUCCESS) return context.outputs.tensors;
    throw StatusError{ACLNN_ERR_INNER_INFERSHAPE_ERROR, "the InferDataType function failed"};
}

std::string BuildTensorKey(const std::list<Operand>& operands, bool as_nd) {
    std::string key;
    for (const Operand& operand : operands) {
        if (operand.IsOptional()) continue;
        Require(!operand.tensors.empty(), ACLNN_ERR_PARAM_INVALID,
                operand.GetName() + " contains no tensor");
        op::Format format = operand.tensors[0]->storage_format;
        if (as_nd && !op::IsPrivateFormat(format)) format = ge::FORMAT_ND;
        key += "/" + std::to_string(operand.tensors[0]->type) + "," + std::to_string(format);
    }
    return key;
}

aclnnStatus AddKernel(aclOpExecutor* executor, const char* type, Arguments arguments) {
    return CatchAndLogErrors(type,
                             [&] { AddLaunch(executor, OperatorCall(type, arguments, true)); });
}

aclnnStatus InferOutputShapes(const char* type, Arguments arguments) {
    return CatchAndLogErrors(type, [&] {
        OperatorCall call(type, arguments, true);
        std::vector<gert::Tensor> inferred = call.InferShapes();
        const gert::Tensor* next = inferred.data();
        for (const Operand& output : call.outputs) {
            for (const aclTensor* tensor : output.tensors) {
                const_cast<aclTensor*>(tensor)->SetAllShapes(next->GetOriginShape());
                ++next;
            }
        }
    });
}

aclnnStatus RefuseAiCpu(const char* type) {
    OP_LOGE(type,
            "these arguments require an AI CPU kernel, which the CPU toolkit does not support");
    return ACLNN_ERR_INNER_FIND_KERNEL_ERROR;
}

}  // namespace cannpkg
