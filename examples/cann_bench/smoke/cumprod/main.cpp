#include "../trials.h"
#include "aclnnop/aclnn_cumprod.h"

int main() {
    Device device;
    for (Trials trials; trials.ReadNext();) {
        const auto x = trials.ReadInput();
        aclScalar* dim = aclCreateScalar(&trials.dim, ACL_INT64);
        // Trials with a negative dim also test the in-place function.
        if (trials.dim < 0) {
            device.Run(aclnnInplaceCumprodGetWorkspaceSize, aclnnInplaceCumprod, x, dim);
            trials.WriteOutput(x);
        } else {
            const auto y = trials.CreateOutput();
            device.Run(aclnnCumprodGetWorkspaceSize, aclnnCumprod, x, dim, trials.GetDataType(), y);
            trials.WriteOutput(y);
        }
        aclDestroyScalar(dim);
    }
}
