// The contexts passed to tiling and inference functions. The runtime sets their data members.
#pragma once

#include <vector>

#include "shape.h"

namespace fe {
class PlatFormInfos;
}

namespace gert {

struct ContinuousVector {
    size_t GetSize() const { return size; }
    const void* GetData() const { return data; }

    const void* data;
    size_t size;
};

template <class T>
struct TypedContinuousVector : ContinuousVector {
    const T* GetData() const { return static_cast<const T*>(data); }
};

struct RuntimeAttrs {
    size_t GetAttrNum() const { return values.size(); }
    template <class T>
    const T* GetAttrPointer(size_t index) const {
        return static_cast<const T*>(At(index));
    }
    const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
    const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
    const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
    const char* GetStr(size_t index) const { return GetAttrPointer<char>(index); }
    const TypedContinuousVector<int64_t>* GetListInt(size_t index) const {
        return GetAttrPointer<TypedContinuousVector<int64_t>>(index);
    }
    const TypedContinuousVector<float>* GetListFloat(size_t index) const {
        return GetAttrPointer<TypedContinuousVector<float>>(index);
    }
    const void* At(size_t index) const;

    std::vector<const void*> values;
};

// The index range of one declared input or output within Operands::tensors.
struct AnchorInstanceInfo {
    size_t GetInstanceStart() const { return start; }
    size_t GetInstanceNum() const { return count; }

    size_t start, count;
};

// All the inputs, or all the outputs, of a call.
struct Operands {
    // `index` counts the tensors that are present, so it skips absent optional tensors.
    const Tensor* At(size_t index) const;
    // `ir_index` is the index in the definition, and `relative_index` the index in a dynamic tensor
    // list.
    const Tensor* At(size_t ir_index, size_t relative_index) const;
    const AnchorInstanceInfo* Anchor(size_t ir_index) const;

    std::vector<Tensor> tensors;
    std::vector<AnchorInstanceInfo> anchors;
};

// Defines GetInput<Property> and its optional, required and dynamic forms.
#define CANNPKG_INPUT_GETTERS(Result, Property, extract)                                \
    Result GetInput##Property(size_t index) const { return extract(inputs.At(index)); } \
    Result GetOptionalInput##Property(size_t ir_index) const {                          \
        return extract(inputs.At(ir_index, 0));                                         \
    }                                                                                   \
    Result GetRequiredInput##Property(size_t ir_index) const {                          \
        return extract(inputs.At(ir_index, 0));                                         \
    }                                                                                   \
    Result GetDynamicInput##Property(size_t ir_index, size_t relative_index) const {    \
        return extract(inputs.At(ir_index, relative_index));                            \
    }

struct ExtendedKernelContext {
    CANNPKG_INPUT_GETTERS(const CompileTimeTensorDesc*, Desc, )
    CANNPKG_INPUT_GETTERS(const Tensor*, Tensor, )
    const CompileTimeTensorDesc* GetOutputDesc(size_t index) const { return outputs.At(index); }
    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t ir_index) const {
        return inputs.Anchor(ir_index);
    }
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t ir_index) const {
        return outputs.Anchor(ir_index);
    }
    size_t GetComputeNodeInputNum() const { return inputs.tensors.size(); }
    size_t GetComputeNodeOutputNum() const { return outputs.tensors.size(); }
    const RuntimeAttrs* GetAttrs() const { return &attrs; }
    const char* GetNodeName() const { return type; }
    const char* GetNodeType() const { return type; }

    // In CANN these are members of a separate class, ComputeNodeInfo.
    const ExtendedKernelContext* GetComputeNodeInfo() const { return this; }
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t ir_index) const {
        return inputs.Anchor(ir_index);
    }
    size_t GetInputsNum() const { return inputs.tensors.size(); }
    size_t GetOutputsNum() const { return outputs.tensors.size(); }
    size_t GetIrInputsNum() const { return inputs.anchors.size(); }

    const char* type;
    Operands inputs, outputs;
    RuntimeAttrs attrs;
};

struct InferShapeContext : ExtendedKernelContext {
    CANNPKG_INPUT_GETTERS(const Shape*, Shape, GetTensorShape)
    Shape* GetOutputShape(size_t index) {
        return const_cast<Shape*>(GetTensorShape(outputs.At(index)));
    }

private:
    static const Shape* GetTensorShape(const Tensor* tensor) {
        return tensor ? &tensor->GetOriginShape() : nullptr;
    }
};

struct InferDataTypeContext : ExtendedKernelContext {
    CANNPKG_INPUT_GETTERS(ge::DataType, DataType, GetTensorDataType)
    ge::DataType GetOutputDataType(size_t index) const {
        return GetTensorDataType(outputs.At(index));
    }
    ge::graphStatus SetOutputDataType(size_t index, ge::DataType type);

private:
    static ge::DataType GetTensorDataType(const Tensor* tensor) {
        return tensor ? tensor->type : ge::DT_UNDEFINED;
    }
};

template <class T>
struct Range {
    T* GetMin() const { return min; }
    T* GetMax() const { return max; }
    void SetMin(T* bound) { min = bound; }
    void SetMax(T* bound) { max = bound; }

    T *min, *max;
};

// Only graph mode infers shape ranges. A function that takes this context is never called.
struct InferShapeRangeContext : ExtendedKernelContext {
    const Range<Shape>* GetInputShapeRange(size_t) const { return nullptr; }
    Range<Shape>* GetOutputShapeRange(size_t) { return nullptr; }
};

struct TilingParseContext : ExtendedKernelContext {
    const char* GetCompiledJson() const { return "{}"; }
    fe::PlatFormInfos* GetPlatformInfo() const { return platform; }
    template <class T>
    T* GetCompiledInfo() {
        return static_cast<T*>(compile_info);
    }

    fe::PlatFormInfos* platform;
    void* compile_info;
};

struct TilingData {
    size_t GetCapacity() const { return capacity; }
    size_t GetDataSize() const { return size; }
    void SetDataSize(size_t bytes) { size = bytes; }
    void* GetData() const { return data; }
    template <class T>
    ge::graphStatus Append(const T& value) {
        return AppendBytes(&value, sizeof(T));
    }
    template <class T>
    ge::graphStatus Append(const T* values, size_t count) {
        return AppendBytes(values, count * sizeof(T));
    }
    ge::graphStatus AppendBytes(const void* bytes, size_t count);

    void* data;
    size_t capacity, size;
};

struct TilingContext : ExtendedKernelContext {
    CANNPKG_INPUT_GETTERS(const StorageShape*, Shape, GetTensorShape)
    const StorageShape* GetOutputShape(size_t index) const {
        return GetTensorShape(outputs.At(index));
    }
    fe::PlatFormInfos* GetPlatformInfo() const { return platform; }
    int32_t GetDeterministic() const { return 0; }
    template <class T = void>
    const T* GetCompileInfo() const {
        return static_cast<const T*>(compile_info);
    }

    TilingData* GetRawTilingData() { return &tiling_data; }
    template <class T>
    T* GetTilingData() {
        if (sizeof(T) > tiling_data.capacity) return nullptr;
        tiling_data.size = sizeof(T);
        return static_cast<T*>(tiling_data.data);
    }

    size_t* GetWorkspaceSizes(size_t count);
    size_t GetWorkspaceNum() const { return workspace_count; }
    uint64_t GetTilingKey() const { return tiling_key; }
    ge::graphStatus SetTilingKey(uint64_t key) {
        tiling_key = key;
        return ge::GRAPH_SUCCESS;
    }
    uint32_t GetBlockDim() const { return block_count; }
    ge::graphStatus SetBlockDim(uint32_t count) {
        block_count = count;
        return ge::GRAPH_SUCCESS;
    }
    ge::graphStatus SetSimdNumBlocks(uint32_t count) { return SetBlockDim(count); }

    // No-ops: these affect only the device's scheduler.
    ge::graphStatus SetScheduleMode(uint32_t) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetNeedAtomic(bool) { return ge::GRAPH_SUCCESS; }
    ge::graphStatus SetLocalMemorySize(uint32_t) { return ge::GRAPH_SUCCESS; }

    static constexpr size_t kMaxWorkspaces = 16;

    fe::PlatFormInfos* platform = nullptr;
    const void* compile_info = nullptr;
    TilingData tiling_data = {};
    size_t workspaces[kMaxWorkspaces] = {};
    size_t workspace_count = 0;
    uint64_t tiling_key = 0;
    uint32_t block_count = 0;

private:
    static const StorageShape* GetTensorShape(const Tensor* tensor) {
        return tensor ? &tensor->shape : nullptr;
    }
};

#undef CANNPKG_INPUT_GETTERS

}  // namespace gert
