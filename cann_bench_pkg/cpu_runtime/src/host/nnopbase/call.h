// The stages of one operator call: lookup, argument binding, copies and launch.
#pragma once

#include <cannpkg/executor.h>

#include "nnopbase/registration.h"
#include "runtime.h"

struct CannpkgLaunch;

namespace cannpkg {

// lookup.cpp

// A vendor whose index lists the operator.
struct Provider {
    const Registration& LoadTilingRegistration() const;
    const Registration& LoadProtoRegistration() const;

    std::string type, directory;
    fe::PlatFormInfos* soc;
    const Json* entry;
};

struct Kernel {
    const Provider* provider = nullptr;
    int (*launch_kernel)(const CannpkgLaunch*) = nullptr;
};

// Returns the providers of operator `type` in CANN's search order. Throws if there are none.
std::list<Provider> FindProviders(const std::string& type);
// `tensor_key` is the dtype and format suffix of a simplified key. The result's `provider` is null
// if no kernel matches.
Kernel FindKernel(const std::list<Provider>& providers, const std::string& tensor_key,
                  bool is_handwritten);
// Returns the tensor key of each of the provider's kernels, in index order.
std::vector<std::string> ListTensorKeys(const Provider& provider);

// call.cpp

// One declared input or output, and its tensors: none if it is absent, several if it is dynamic.
struct Operand {
    std::string GetName() const { return param->Get("name"); }
    bool IsOptional() const { return param->HasValue("paramType", "optional"); }
    // Returns the index of `type` in the declared dtypes, or -1.
    int FindDataTypeIndex(op::DataType type) const;

    const ops::OpParamDef* param;
    Argument argument;
    std::vector<const aclTensor*> tensors;
};

struct OperatorCall {
    OperatorCall(const char* type, Arguments arguments, bool is_handwritten);

    // Sets the operator type, tensors and attributes of a tiling or inference context.
    void PopulateContext(gert::ExtendedKernelContext& context) const;
    // Each returns the output tensors with the shapes or dtypes that the operator infers.
    std::vector<gert::Tensor> InferShapes() const;
    std::vector<gert::Tensor> InferTypes() const;

    const char* type;
    bool is_handwritten;
    std::list<Provider> providers;
    const ops::OpDef::Definition& definition;
    ops::OpAICoreConfig config;
    std::list<Operand> inputs, outputs;
    gert::RuntimeAttrs attrs;
    // Owns the attributes' values.
    aclOpExecutor scratch;
};

// Returns the part of a simplified key for `operands`. If `as_nd`, non-private formats map to ND.
std::string BuildTensorKey(const std::list<Operand>& operands, bool as_nd);

// launch.cpp

// Finds the kernel, runs the tiling function, and adds the step that runs every block.
void AddLaunch(aclOpExecutor* executor, const OperatorCall& call);

// scalar_types.cpp

// Stores `value` as an element of `type`. Returns false if `type` is complex or unsupported.
bool WriteElement(long double value, void* dst, op::DataType type);

// copy.cpp

// Both views have the same shape, or are contiguous.
void CopyTensor(const aclTensor& src, const aclTensor& dst);
void AddCopy(aclOpExecutor* executor, const aclTensor& src, const aclTensor& dst);
const aclTensor* AddContiguousCopy(aclOpExecutor* executor, const aclTensor& src,
                                   op::DataType type);
// Throws if `tensor` is not empty and its data pointer is null. `name` is for the error message.
void* RequireTensorData(const aclTensor& tensor, const std::string& name);

}  // namespace cannpkg
