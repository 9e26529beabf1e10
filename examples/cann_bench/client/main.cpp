#include "aclnn_add.h"
#include "aclnn_cumprod.h"
#include "aclnn_sqrt.h"
#include "device.h"

static void PrintTensor(const char* name, const Tensor<float>& tensor) {
    std::printf("%-8s", name);
    for (const float value : tensor.CopyToHost()) {
        std::printf(" %g", value);
    }
    std::printf("\n");
}

int main() {
    Device device;
    const Tensor<float> x({4}, ACL_FLOAT, {1, 4, 9, 16});
    const Tensor<float> out({4}, ACL_FLOAT, {0, 0, 0, 0});
    PrintTensor("x", x);

    device.Run(aclnnAddGetWorkspaceSize, aclnnAdd, x, x, out);
    PrintTensor("x + x", out);

    device.Run(aclnnSqrtGetWorkspaceSize, aclnnSqrt, x, out);
    PrintTensor("sqrt", out);

    int64_t lastAxis = -1;
    aclScalar* dim = aclCreateScalar(&lastAxis, ACL_INT64);
    device.Run(aclnnCumprodGetWorkspaceSize, aclnnCumprod, x, dim, ACL_FLOAT, out);
    aclDestroyScalar(dim);
    PrintTensor("cumprod", out);
}
