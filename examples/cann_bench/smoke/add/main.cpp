#include "../trials.h"
#include "aclnn_add.h"

int main() {
    Device device;
    for (Trials trials; trials.ReadNext();) {
        const auto x1 = trials.ReadInput();
        const auto x2 = trials.ReadInput();
        const auto y = trials.CreateOutput();
        device.Run(aclnnAddGetWorkspaceSize, aclnnAdd, x1, x2, y);
        trials.WriteOutput(y);
    }
}
