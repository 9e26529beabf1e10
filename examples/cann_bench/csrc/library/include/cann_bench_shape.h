#ifndef CANN_BENCH_SHAPE_H
#define CANN_BENCH_SHAPE_H

#include <cstdint>
#include <string>
#include <vector>

namespace cann_bench {

// Formats a shape as "[2, 3]". The layout of std::string differs between the two C++ ABIs, so this
// library is built once for each.
__attribute__((visibility("default"))) std::string FormatShape(const std::vector<int64_t>& shape);

}  // namespace cann_bench

#endif
