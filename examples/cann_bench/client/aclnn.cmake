# The target `aclnn`: the package whose set_env.sh was sourced last, and the runtime under it.
string(REGEX MATCH "[^:]+" vendor "$ENV{ASCEND_CUSTOM_OPP_PATH}:")
if(NOT EXISTS "${vendor}/op_api/lib/libcust_opapi.so")
  message(FATAL_ERROR "No operator package is active. Build one, then source its set_env.sh.")
endif()

if(EXISTS "${vendor}/cpu/lib64")
  set(toolkit "${vendor}/cpu")
else()
  set(toolkit "$ENV{ASCEND_HOME_PATH}")
endif()

add_library(aclnn INTERFACE)
target_compile_features(aclnn INTERFACE cxx_std_17)
target_include_directories(aclnn INTERFACE
  "${CMAKE_CURRENT_LIST_DIR}" "${vendor}/op_api/include" "${toolkit}/include")
target_link_directories(aclnn INTERFACE "${vendor}/op_api/lib" "${toolkit}/lib64")
target_link_libraries(aclnn INTERFACE cust_opapi nnopbase ascendcl)
