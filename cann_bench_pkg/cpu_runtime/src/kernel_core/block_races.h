// The checks of global memory that need the logs of all blocks. Because they run while every block
// is stopped, their reports do not depend on how the blocks were scheduled.
#pragma once

#include "launch.h"

namespace cannpkg {

// Reports the conflicting accesses of different blocks since the last SyncAll.
void ReportBlockRaces(Launch&);

}  // namespace cannpkg
