// OpDef. Each setter stores a field as text, under its ops-info key if it has one.
#pragma once

#include <list>

#include "context.h"

namespace cannpkg {

// A view of an initializer list or a vector. It compiles faster than constructing a vector per
// list.
template <class T>
struct Items {
    Items(std::initializer_list<T> list) {
        first = list.begin();
        last = list.end();
    }
    Items(const std::vector<T>& list) : first(list.data()), last(first + list.size()) {}
    const T* begin() const { return first; }
    const T* end() const { return last; }

    const T *first, *last;
};

// Key-value pairs in insertion order.
struct Fields {
    void Set(const char* key, const char* value = "true");
    // Returns null if `key` is not set.
    const char* Get(const char* key) const;
    bool HasValue(const char* key, const char* value) const;

    std::list<std::pair<std::string, std::string>> fields;
};

using TilingFunction = ge::graphStatus (*)(gert::TilingContext*);
using TilingParseFunction = ge::graphStatus (*)(gert::TilingParseContext*);
using InferShapeFunction = ge::graphStatus (*)(gert::InferShapeContext*);
using InferShapeRangeFunction = ge::graphStatus (*)(gert::InferShapeRangeContext*);
using InferDataTypeFunction = ge::graphStatus (*)(gert::InferDataTypeContext*);

}  // namespace cannpkg

namespace ops {

enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class FormatCheckOption { DEFAULT, STRICT };
enum class DependScope { ALL, TILING };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE };
enum class CommentSection { CATEGORY, BRIEF, CONSTRAINTS, RESTRICTIONS, SEE, THIRDPARTYFWKCOMPAT };
enum class ScalarType {
    UINT64,
    INT64,
    UINT32,
    INT32,
    UINT16,
    INT16,
    UINT8,
    INT8,
    FLOAT32,
    FLOAT16
};

struct ScalarVar {
    ScalarVar(ScalarType type, long double value) : type(type), value(value) {}

    ScalarType type;
    long double value;
};

struct OpParamDef : cannpkg::Fields {
    OpParamDef& ParamType(Option option);
    OpParamDef& DataType(cannpkg::Items<ge::DataType> types);
    OpParamDef& DataTypeList(cannpkg::Items<ge::DataType> types);
    OpParamDef& DataTypeForBinQuery(cannpkg::Items<ge::DataType> types);
    OpParamDef& Format(cannpkg::Items<ge::Format> formats);
    OpParamDef& FormatList(cannpkg::Items<ge::Format> formats);
    OpParamDef& FormatForBinQuery(cannpkg::Items<ge::Format> formats);
    OpParamDef& UnknownShapeFormat(cannpkg::Items<ge::Format> formats);
    OpParamDef& ValueDepend(Option option, DependScope scope = DependScope::ALL);
    OpParamDef& Follow(const char* input, FollowType follow_type = FollowType::ALL);
    OpParamDef& InitValue(uint64_t value);
    OpParamDef& InitValue(const ScalarVar& value);
    OpParamDef& InitValue(const std::vector<ScalarVar>& values);
    OpParamDef& Version(uint32_t version);
    OpParamDef& AutoContiguous() {
        Set("strided", "copy");
        return *this;
    }
    OpParamDef& IgnoreContiguous() {
        Set("strided", "ignore");
        return *this;
    }
    OpParamDef& Scalar() {
        Set("scalar", "Scalar");
        return *this;
    }
    OpParamDef& ScalarList() {
        Set("scalar", "ScalarList");
        return *this;
    }
    OpParamDef& To(ge::DataType type) {
        Set("to_dtype", cannpkg::OpsInfoName(type));
        return *this;
    }
    OpParamDef& To(const char* input) {
        Set("to_input", input);
        return *this;
    }
    OpParamDef& OutputShapeDependOnCompute() {
        Set("outputShapeDependOnCompute");
        return *this;
    }
    OpParamDef& Comment(const char*) { return *this; }
};

struct OpAttrDef : cannpkg::Fields {
    OpAttrDef& AttrType(Option option);
    OpAttrDef& Bool(bool value = false);
    OpAttrDef& Int(int64_t value = 0);
    OpAttrDef& Float(float value = 0);
    OpAttrDef& String(const char* value = "");
    OpAttrDef& ListBool(const std::vector<bool>& values = {});
    OpAttrDef& ListInt(const std::vector<int64_t>& values = {});
    OpAttrDef& ListFloat(const std::vector<float>& values = {});
    OpAttrDef& ListListInt(const std::vector<std::vector<int64_t>>& values = {});
    OpAttrDef& Version(uint32_t version);
    OpAttrDef& Comment(const char*) { return *this; }
};

// The tensors and settings of an operator, or their overrides for one SoC.
struct OpAICoreConfig : cannpkg::Fields {
    OpAICoreConfig();
    // Sets CANN's default flags.
    explicit OpAICoreConfig(const char* soc);
    OpAICoreConfig(const OpAICoreConfig&);
    OpAICoreConfig& operator=(const OpAICoreConfig&);
    ~OpAICoreConfig();

    OpParamDef& Input(const char* name);
    OpParamDef& Output(const char* name);
    OpAICoreConfig& DynamicCompileStaticFlag(bool enabled) {
        return Flag("dynamicCompileStatic", enabled);
    }
    OpAICoreConfig& DynamicFormatFlag(bool enabled) { return Flag("dynamicFormat", enabled); }
    OpAICoreConfig& DynamicRankSupportFlag(bool enabled) {
        return Flag("dynamicRankSupport", enabled);
    }
    OpAICoreConfig& DynamicShapeSupportFlag(bool enabled) {
        return Flag("dynamicShapeSupport", enabled);
    }
    OpAICoreConfig& NeedCheckSupportFlag(bool enabled) { return Flag("needCheckSupport", enabled); }
    OpAICoreConfig& PrecisionReduceFlag(bool enabled) { return Flag("precision_reduce", enabled); }
    OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value) {
        Set(key, value);
        return *this;
    }

    std::string soc;
    std::list<OpParamDef> inputs, outputs;

private:
    OpAICoreConfig& Flag(const char* group, bool enabled);
};

struct OpAICoreDef {
    using GraphCheck = ge::graphStatus (*)(const ge::Operator&, ge::AscendString&);

    OpAICoreDef& AddConfig(const char* soc);
    OpAICoreDef& AddConfig(const char* soc, const OpAICoreConfig& config);
    OpAICoreDef& SetTiling(cannpkg::TilingFunction function) {
        tiling = function;
        return *this;
    }
    OpAICoreDef& SetCheckSupport(GraphCheck) { return *this; }
    OpAICoreDef& SetOpSelectFormat(GraphCheck) { return *this; }

    std::list<OpAICoreConfig> configs;
    cannpkg::TilingFunction tiling = nullptr;
};

class OpDef {
public:
    // A separate struct, so that its members do not hide a project's names in a derived class.
    struct Definition : cannpkg::Fields {
        // Returns the common configuration merged with the overrides for `soc`.
        OpAICoreConfig MergeConfigForSoc(const std::string& soc) const;

        OpAICoreConfig common;
        std::list<OpAttrDef> attrs;
        OpAICoreDef ai_core;
        cannpkg::InferShapeFunction infer_shape = nullptr;
        cannpkg::InferDataTypeFunction infer_data_type = nullptr;
    };

    explicit OpDef(const char* type);
    ~OpDef();

    OpParamDef& Input(const char* name) { return definition_.common.Input(name); }
    OpParamDef& Output(const char* name) { return definition_.common.Output(name); }
    OpAttrDef& Attr(const char* name);
    OpAICoreDef& AICore() { return definition_.ai_core; }
    OpDef& SetInferShape(cannpkg::InferShapeFunction function);
    OpDef& SetInferDataType(cannpkg::InferDataTypeFunction function);
    OpDef& SetInferShapeRange(cannpkg::InferShapeRangeFunction) { return *this; }
    OpDef& FormatMatchMode(FormatCheckOption option);
    OpDef& EnableFallBack() {
        definition_.Set("fallback");
        return *this;
    }
    OpDef& Comment(CommentSection, const char*) { return *this; }

    const Definition& GetDefinition() const { return definition_; }

private:
    Definition definition_;
};

}  // namespace ops
