// torch.ops.cann_bench.sqrt
#include <torch/library.h>

#include "../../_common/aclnn_call.h"
#include "aclnn_sqrt.h"

namespace cann_bench {

static at::Tensor RunSqrtNpu(const at::Tensor& x) {
    const at::Tensor out = AllocateOutputLike(x);
    ACLNN_CALL(aclnnSqrt, out, CreateAclTensor(x.contiguous()).get(), CreateAclTensor(out).get());
    return out;
}

TORCH_LIBRARY_FRAGMENT(cann_bench, library) {
    library.def("sqrt(Tensor x) -> Tensor");
    library.impl("sqrt", c10::DispatchKey::Meta, AllocateOutputLike);
    library.impl("sqrt", c10::DispatchKey::PrivateUse1, RunSqrtNpu);
}

}  // namespace cann_bench
