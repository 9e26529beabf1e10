#include "cann_bench_shape.h"

std::string cann_bench::FormatShape(const std::vector<int64_t>& shape) {
    std::string text;
    for (const int64_t extent : shape) {
        text += (text.empty() ? "" : ", ") + std::to_string(extent);
    }
    return "[" + text + "]";
}
