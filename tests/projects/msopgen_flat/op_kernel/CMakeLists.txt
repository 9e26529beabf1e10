add_ops_compile_options(Increment OPTIONS -DSTEP=3)
