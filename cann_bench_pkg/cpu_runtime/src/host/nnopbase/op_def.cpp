// The setters of OpDef and of its tensors, attributes and per-SoC configurations.
#include <cannpkg/op_def.h>

namespace cannpkg {

void Fields::Set(const char* key, const char* value) {
    for (auto& field : fields) {
        if (field.first == key) {
            field.second = value;
            return;
        }
    }
    fields.emplace_back(key, value);
}

const char* Fields::Get(const char* key) const {
    for (const auto& field : fields) {
        if (field.first == key) return field.second.c_str();
    }
    return nullptr;
}

bool Fields::HasValue(const char* key, const char* value) const {
    return Get(key) && !strcmp(Get(key), value);
}

}  // namespace cannpkg

namespace ops {
namespace {

using cannpkg::Items;

const char* const kOptionNames[] = {"ignore", "optional", "required", "dynamic", "optional"};

std::string FormatValue(bool value) { return value ? "true" : "false"; }
std::string FormatValue(int64_t value) { return std::to_string(value); }
std::string FormatValue(float value) {
    std::ostringstream stream;
    stream << value;
    return stream.str();
}
std::string FormatValue(ge::DataType type) { return cannpkg::OpsInfoName(type); }
std::string FormatValue(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }

// `type:value`, with the value as ops-info writes it.
std::string FormatValue(const ScalarVar& scalar) {
    static const char* const kTypeNames[] = {"uint64", "int64", "uint32", "int32",   "uint16",
                                             "int16",  "uint8", "int8",   "float32", "float16"};
    char text[128];
    const bool is_integer = scalar.type < ScalarType::FLOAT32;
    snprintf(text, sizeof text, "%s:%.*Lf", kTypeNames[int(scalar.type)], is_integer ? 0 : 6,
             is_integer ? scalar.value : float(scalar.value));
    return text;
}

template <class T>
std::string FormatValue(const std::vector<T>& values);

template <class List>
std::string JoinValues(const List& values) {
    std::string text;
    for (const auto& value : values) text += (text.empty() ? "" : ",") + FormatValue(value);
    return text;
}

template <class T>
std::string FormatValue(const std::vector<T>& values) {
    return "[" + JoinValues(values) + "]";
}

template <class Def>
Def& SetField(Def& def, const char* key, const std::string& value) {
    def.Set(key, value.c_str());
    return def;
}

OpAttrDef& SetTypeAndDefault(OpAttrDef& attr, const char* type, const std::string& default_value) {
    return SetField(SetField(attr, "type", type), "defaultValue", default_value);
}

template <class Def>
Def& FindOrAddByName(std::list<Def>& defs, const char* name) {
    for (Def& def : defs) {
        if (def.HasValue("name", name)) return def;
    }
    return SetField(SetField(defs.emplace_back(), "name", name), "paramType", "required");
}

void ApplyOverrides(std::list<OpParamDef>& params, const std::list<OpParamDef>& overrides) {
    for (const OpParamDef& param_override : overrides) {
        OpParamDef& param = FindOrAddByName(params, param_override.Get("name"));
        for (const auto& [key, value] : param_override.fields) SetField(param, key.c_str(), value);
    }
}

}  // namespace

using Param = OpParamDef;

// Mode "plain" has one value per variant. Mode "list" forms a Cartesian product with the others.
Param& Param::DataType(Items<ge::DataType> types) {
    return SetField(SetField(*this, "dtype", JoinValues(types)), "dtype_mode", "plain");
}
Param& Param::DataTypeList(Items<ge::DataType> types) {
    return SetField(DataType(types), "dtype_mode", "list");
}
Param& Param::Format(Items<ge::Format> formats) {
    return SetField(SetField(*this, "format", JoinValues(formats)), "format_mode", "plain");
}
Param& Param::FormatList(Items<ge::Format> formats) {
    return SetField(Format(formats), "format_mode", "list");
}
Param& Param::DataTypeForBinQuery(Items<ge::DataType> types) {
    return SetField(*this, "for_bin_dtype", JoinValues(types));
}
Param& Param::FormatForBinQuery(Items<ge::Format> formats) {
    return SetField(*this, "for_bin_format", JoinValues(formats));
}
Param& Param::UnknownShapeFormat(Items<ge::Format> formats) {
    return SetField(*this, "unknownshape_format", JoinValues(formats));
}
Param& Param::ParamType(Option option) {
    if (option == VIRTUAL) Set("virtual");
    return SetField(*this, "paramType", kOptionNames[option]);
}
Param& Param::ValueDepend(Option option, DependScope) {
    if (option != OPTIONAL && option != REQUIRED) return *this;
    return SetField(*this, "valueDepend", kOptionNames[option]);
}
Param& Param::Follow(const char* input, FollowType follow_type) {
    if (follow_type == FollowType::ALL || follow_type == FollowType::DTYPE) {
        Set("dtype_follows", input);
    }
    if (follow_type == FollowType::ALL || follow_type == FollowType::FORMAT) {
        Set("format_follows", input);
    }
    return *this;
}
Param& Param::InitValue(uint64_t value) { return SetField(*this, "init", std::to_string(value)); }
Param& Param::InitValue(const ScalarVar& value) {
    return SetField(*this, "init", FormatValue(value));
}
Param& Param::InitValue(const std::vector<ScalarVar>& values) {
    return SetField(*this, "init", JoinValues(values));
}
Param& Param::Version(uint32_t version) {
    return SetField(*this, "version", std::to_string(version));
}

OpAttrDef& OpAttrDef::AttrType(Option option) {
    return SetField(*this, "paramType", option == OPTIONAL ? "optional" : "required");
}
OpAttrDef& OpAttrDef::Bool(bool value) {
    return SetTypeAndDefault(*this, "bool", FormatValue(value));
}
OpAttrDef& OpAttrDef::Int(int64_t value) {
    return SetTypeAndDefault(*this, "int", FormatValue(value));
}
OpAttrDef& OpAttrDef::Float(float value) {
    return SetTypeAndDefault(*this, "float", FormatValue(value));
}
OpAttrDef& OpAttrDef::String(const char* value) { return SetTypeAndDefault(*this, "str", value); }
OpAttrDef& OpAttrDef::ListBool(const std::vector<bool>& list) {
    return SetTypeAndDefault(*this, "listBool", FormatValue(list));
}
OpAttrDef& OpAttrDef::ListInt(const std::vector<int64_t>& list) {
    return SetTypeAndDefault(*this, "listInt", FormatValue(list));
}
OpAttrDef& OpAttrDef::ListFloat(const std::vector<float>& list) {
    return SetTypeAndDefault(*this, "listFloat", FormatValue(list));
}
OpAttrDef& OpAttrDef::ListListInt(const std::vector<std::vector<int64_t>>& list) {
    return SetTypeAndDefault(*this, "listListInt", FormatValue(list));
}
OpAttrDef& OpAttrDef::Version(uint32_t version) {
    return SetField(*this, "version", std::to_string(version));
}

using Config = OpAICoreConfig;

Config::OpAICoreConfig() = default;
Config::OpAICoreConfig(const Config&) = default;
Config& Config::operator=(const Config&) = default;
Config::~OpAICoreConfig() = default;

Config::OpAICoreConfig(const char*) {
    DynamicCompileStaticFlag(true).DynamicFormatFlag(true).DynamicRankSupportFlag(true);
    DynamicShapeSupportFlag(true).NeedCheckSupportFlag(false).PrecisionReduceFlag(true);
}

Param& Config::Input(const char* name) { return FindOrAddByName(inputs, name); }
Param& Config::Output(const char* name) { return FindOrAddByName(outputs, name); }
Config& Config::Flag(const char* group, bool enabled) {
    return SetField(*this, (group + std::string(".flag")).c_str(), FormatValue(enabled));
}

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc) { return AddConfig(soc, Config(soc)); }

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc, const Config& config) {
    configs.emplace_back(config).soc = soc;
    return *this;
}

Config OpDef::Definition::MergeConfigForSoc(const std::string& soc) const {
    Config overrides, merged = common;
    for (const Config& config : ai_core.configs) {
        if (config.soc == soc) overrides = config;
    }
    merged.fields = overrides.fields;
    ApplyOverrides(merged.inputs, overrides.inputs);
    ApplyOverrides(merged.outputs, overrides.outputs);
    return merged;
}

OpDef::OpDef(const char*) {}
OpDef::~OpDef() = default;

OpAttrDef& OpDef::Attr(const char* name) { return FindOrAddByName(definition_.attrs, name); }

OpDef& OpDef::SetInferShape(cannpkg::InferShapeFunction function) {
    definition_.infer_shape = function;
    return *this;
}

OpDef& OpDef::SetInferDataType(cannpkg::InferDataTypeFunction function) {
    definition_.infer_data_type = function;
    return *this;
}

OpDef& OpDef::FormatMatchMode(FormatCheckOption option) {
    SetField(definition_, "strict_formats", FormatValue(option == FormatCheckOption::STRICT));
    return *this;
}

}  // namespace ops
