cmake_minimum_required(VERSION 3.16)
project(add CXX)

include(../../client/aclnn.cmake)
add_executable(demo main.cpp)
target_link_libraries(demo PRIVATE aclnn)
