// Framework plugins.
#pragma once

#ifndef google
#error "plugins are built with google=ascend_private, so that they use CANN's protobuf"
#endif

namespace ge {
class Operator;
}
namespace google::protobuf {
class Message;
}

namespace domi {

using Status = unsigned;
using Message = google::protobuf::Message;
constexpr Status SUCCESS = 0, FAILED = ~0U;
enum FrameworkType { CAFFE, MINDSPORE, TENSORFLOW = 3, ONNX = 5 };
enum class ImplyType { BUILDIN, TVM };

inline Status AutoMappingFn(const Message*, ge::Operator&) { return SUCCESS; }
inline Status AutoMappingByOpFn(const ge::Operator&, ge::Operator&) { return SUCCESS; }

struct OpRegistrationData {
    OpRegistrationData& FrameworkType(domi::FrameworkType) { return *this; }
    OpRegistrationData& ImplyType(domi::ImplyType) { return *this; }
    OpRegistrationData& OriginOpType(const char* name) {
        origin = name;
        return *this;
    }
    OpRegistrationData& ParseParamsFn(Status (*)(const Message*, ge::Operator&)) { return *this; }
    OpRegistrationData& ParseParamsByOperatorFn(Status (*)(const ge::Operator&, ge::Operator&)) {
        return *this;
    }

    const char *type, *origin;
};

}  // namespace domi

#define FAKE_CANN_DEFINE_PLUGIN(type, number)                                 \
    __attribute__((used)) static ::domi::OpRegistrationData plugin_##number = \
        (::domi::OpRegistrationData{type, nullptr})
// This indirection expands __COUNTER__ before it is concatenated.
#define FAKE_CANN_REGISTER_PLUGIN(type, number) FAKE_CANN_DEFINE_PLUGIN(type, number)
#define REGISTER_CUSTOM_OP(type) FAKE_CANN_REGISTER_PLUGIN(type, __COUNTER__)
