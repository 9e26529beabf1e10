// torch.ops.cann_bench.add
#include <torch/library.h>

#include "../../_common/aclnn_call.h"
#include "aclnn_add.h"

namespace cann_bench {

static at::Tensor RunAddMeta(const at::Tensor& x1, const at::Tensor& x2) {
    TORCH_CHECK(
        x1.sym_sizes() == x2.sym_sizes() && x1.dtype() == x2.dtype() && x1.device() == x2.device(),
        "add: x1 and x2 must have the same shape, dtype and device");
    return AllocateOutputLike(x1);
}

static at::Tensor RunAddNpu(const at::Tensor& x1, const at::Tensor& x2) {
    const at::Tensor out = RunAddMeta(x1, x2);
    ACLNN_CALL(aclnnAdd, out, CreateAclTensor(x1.contiguous()).get(),
               CreateAclTensor(x2.contiguous()).get(), CreateAclTensor(out).get());
    return out;
}

TORCH_LIBRARY_FRAGMENT(cann_bench, library) {
    library.def("add(Tensor x1, Tensor x2) -> Tensor");
    library.impl("add", c10::DispatchKey::Meta, RunAddMeta);
    library.impl("add", c10::DispatchKey::PrivateUse1, RunAddNpu);
}

}  // namespace cann_bench
