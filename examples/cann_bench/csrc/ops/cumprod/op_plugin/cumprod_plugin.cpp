// torch.ops.cann_bench.cumprod
#include <torch/library.h>

#include "../../_common/aclnn_call.h"
#include "aclnn_cumprod.h"

namespace cann_bench {

static at::Tensor RunCumprodMeta(const at::Tensor& x, int64_t) { return AllocateOutputLike(x); }

static at::Tensor RunCumprodNpu(const at::Tensor& x, int64_t dim) {
    const at::Tensor out = AllocateOutputLike(x);
    const std::unique_ptr<aclScalar, decltype(&aclDestroyScalar)> scalar(
        aclCreateScalar(&dim, ACL_INT64), aclDestroyScalar);
    ACLNN_CALL(aclnnCumprod, out, CreateAclTensor(x.contiguous()).get(), scalar.get(),
               GetAclDataType(out), CreateAclTensor(out).get());
    return out;
}

TORCH_LIBRARY_FRAGMENT(cann_bench, library) {
    library.def("cumprod(Tensor x, int dim) -> Tensor");
    library.impl("cumprod", c10::DispatchKey::Meta, RunCumprodMeta);
    library.impl("cumprod", c10::DispatchKey::PrivateUse1, RunCumprodNpu);
}

}  // namespace cann_bench
