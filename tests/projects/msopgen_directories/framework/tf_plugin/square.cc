#include "register/register.h"

namespace domi {
REGISTER_CUSTOM_OP("Square").FrameworkType(TENSORFLOW).OriginOpType("Square");
}
