#include "../trials.h"
#include "aclnn_sqrt.h"

int main() {
    Device device;
    for (Trials trials; trials.ReadNext();) {
        const auto x = trials.ReadInput();
        const auto y = trials.CreateOutput();
        device.Run(aclnnSqrtGetWorkspaceSize, aclnnSqrt, x, y);
        trials.WriteOutput(y);
    }
}
