// Reads the trials that gen_data.py wrote, and writes the results for verify_result.py.
#ifndef SMOKE_TRIALS_H
#define SMOKE_TRIALS_H

#include <fstream>

#include "device.h"

class Trials {
public:
    bool ReadNext() {
        size_t rank = 0;
        if (!(list_ >> type_ >> byteCount_ >> dim >> rank)) {
            return false;
        }
        shape_.resize(rank);
        for (int64_t& extent : shape_) {
            list_ >> extent;
        }
        return true;
    }

    aclDataType GetDataType() const { return static_cast<aclDataType>(type_); }

    Tensor<char> ReadInput() {
        std::vector<char> bytes(byteCount_);
        input_.read(bytes.data(), byteCount_);
        return {shape_, GetDataType(), bytes};
    }

    Tensor<char> CreateOutput() const {
        return {shape_, GetDataType(), std::vector<char>(byteCount_)};
    }

    void WriteOutput(const Tensor<char>& result) {
        output_.write(result.CopyToHost().data(), byteCount_);
    }

    int64_t dim = 0;

private:
    std::ifstream list_{"input/trials.txt"};
    std::ifstream input_{"input/input.bin", std::ios::binary};
    std::ofstream output_{"output/output.bin", std::ios::binary};
    int type_ = 0;
    size_t byteCount_ = 0;
    std::vector<int64_t> shape_;
};

#endif
