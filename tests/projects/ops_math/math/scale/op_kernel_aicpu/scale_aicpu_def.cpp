#error AI CPU code must not be built
OP_ADD(Scale);
