// The subset of AscendCL that clients of aclnn operators use.
#pragma once

#include "acl_rt.h"

#ifdef __cplusplus
extern "C" {
#endif

ACL_FUNC_VISIBILITY aclError aclInit(const char* config_path);
ACL_FUNC_VISIBILITY aclError aclFinalize(void);
// Returns the errors logged on this thread since the previous call, or null if there are none.
ACL_FUNC_VISIBILITY const char* aclGetRecentErrMsg(void);

#ifdef __cplusplus
}
#endif
