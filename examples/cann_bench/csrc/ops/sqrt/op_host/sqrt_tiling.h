// Tiling data declared on the host. The toolkit generates the kernel's struct from it.
#ifndef SQRT_TILING_H
#define SQRT_TILING_H

#include "register/tilingdata_base.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(SqrtTilingData)
TILING_DATA_FIELD_DEF(int64_t, length);
TILING_DATA_FIELD_DEF(int64_t, tileLength);
END_TILING_DATA_DEF;

REGISTER_TILING_DATA_CLASS(Sqrt, SqrtTilingData)

}  // namespace optiling

#endif
