// The definitions of the opaque handles that aclnn functions receive.
#pragma once

#include <aclnn/aclnn_base.h>

#include "float16.h"
#include "shape.h"

namespace cannpkg {

template <class T>
struct Vector : std::vector<T> {
    using std::vector<T>::vector;
};

// Unlike std::vector<bool>, this stores one byte per element and has data().
template <>
struct Vector<bool> : std::vector<char> {
    using vector::vector;
    bool* data() { return reinterpret_cast<bool*>(vector::data()); }
    const bool* data() const { return reinterpret_cast<const bool*>(vector::data()); }
};

}  // namespace cannpkg

namespace op {

constexpr uint64_t MAX_DIM_NUM = gert::Shape::kMaxDimNum;

template <class T, size_t = 0>
using FVector = cannpkg::Vector<T>;
using Strides = FVector<int64_t>;
using ShapeVector = FVector<int64_t>;
using Shape = gert::Shape;
using Format = ge::Format;
using DataType = ge::DataType;

}  // namespace op

namespace cannpkg {

// Converts one element as a C++ cast does. Returns false if either type is unsupported.
bool Convert(const void* src, op::DataType src_type, void* dst, op::DataType dst_type);

// Returns the DataType that corresponds to T.
template <class T>
constexpr op::DataType GetDataTypeOf() {
    if constexpr (std::is_same_v<T, bool>) {
        return ge::DT_BOOL;
    } else if constexpr (std::is_same_v<T, float>) {
        return ge::DT_FLOAT;
    } else if constexpr (std::is_same_v<T, double>) {
        return ge::DT_DOUBLE;
    } else if constexpr (std::is_same_v<T, op::fp16_t>) {
        return ge::DT_FLOAT16;
    } else if constexpr (std::is_same_v<T, op::bfloat16>) {
        return ge::DT_BF16;
    } else if constexpr (std::is_same_v<T, std::complex<float>>) {
        return ge::DT_COMPLEX64;
    } else if constexpr (std::is_same_v<T, std::complex<double>>) {
        return ge::DT_COMPLEX128;
    } else {
        constexpr bool is_signed = T(-1) < T(0);
        switch (sizeof(T)) {
            case 1: return is_signed ? ge::DT_INT8 : ge::DT_UINT8;
            case 2: return is_signed ? ge::DT_INT16 : ge::DT_UINT16;
            case 4: return is_signed ? ge::DT_INT32 : ge::DT_UINT32;
            default: return is_signed ? ge::DT_INT64 : ge::DT_UINT64;
        }
    }
}

}  // namespace cannpkg

// Memory shared by views. It is owned by the client, or by an executor and then grows on demand.
struct aclStorage {
    ~aclStorage();
    void* GetAddr() const { return address; }

    void* address = nullptr;
    bool is_client_owned = false;
    size_t capacity = 0;
};

// Some members are mutable, because CANN declares their setters const.
struct aclTensor {
    aclTensor(const op::Shape& shape, op::DataType type, op::Format format);
    aclTensor(const aclTensor&);
    ~aclTensor();

    const op::Shape& GetViewShape() const { return view_shape; }
    const op::Shape& GetStorageShape() const { return storage_shape; }
    const op::Shape& GetOriginalShape() const { return original_shape; }
    const op::Strides& GetViewStrides() const { return strides; }
    int64_t GetViewOffset() const { return offset; }
    int64_t GetStorageOffset() const { return offset; }
    op::Format GetViewFormat() const { return view_format; }
    op::Format GetStorageFormat() const { return storage_format; }
    op::Format GetOriginalFormat() const { return original_format; }
    op::DataType GetDataType() const { return type; }
    int64_t Size() const { return storage_shape.GetShapeSize(); }
    int64_t Numel() const { return view_shape.GetShapeSize(); }
    bool IsEmpty() const { return Numel() == 0; }
    bool IsFromWorkspace() const { return !storage->is_client_owned; }
    const aclStorage* GetStorage() const { return storage.get(); }
    void* GetStorageAddr() const { return storage->address; }
    ge::AscendString ToString() const;

    // The address of the first element.
    void* GetData() const;
    // The number of bytes from the first element to the end of the last.
    size_t GetSpanBytes() const;

    // Also resets the strides to those of a contiguous tensor.
    void SetViewShape(const op::Shape& shape);
    void SetStorageShape(const op::Shape& shape) const { storage_shape = shape; }
    void SetOriginalShape(const op::Shape& shape) const { original_shape = shape; }
    void SetViewStrides(const op::Strides& new_strides) { strides = new_strides; }
    void SetViewOffset(int64_t elements) const { offset = elements; }
    void SetStorageOffset(int64_t elements) { offset = elements; }
    void SetViewFormat(op::Format format) { view_format = format; }
    void SetStorageFormat(op::Format format) { storage_format = format; }
    void SetOriginalFormat(op::Format format) { original_format = format; }
    void SetDataType(op::DataType new_type) { type = new_type; }
    void SetStorageAddr(void* address) const;
    void SetFromWorkspace(bool) const {}
    void SetAllShapes(const op::Shape& shape);

    op::DataType type;
    op::Format view_format, storage_format, original_format;
    op::Shape view_shape;
    mutable op::Shape storage_shape, original_shape;
    op::Strides strides;
    mutable int64_t offset = 0;
    std::shared_ptr<aclStorage> storage;
};

struct aclScalar {
    aclScalar(const void* value, op::DataType type);

    const void* GetData() const { return bytes; }
    uint64_t Size() const { return ge::GetSizeInBytes(1, type); }
    op::DataType GetDataType() const { return type; }
    ge::AscendString ToString() const;

    template <class T>
    T To() const {
        T value{};
        cannpkg::Convert(bytes, type, &value, cannpkg::GetDataTypeOf<T>());
        return value;
    }
    template <class T>
    bool CheckOverflows() const {
        return Overflows(cannpkg::GetDataTypeOf<T>());
    }
    bool Overflows(op::DataType target) const;

    bool ToBool() const;
    float ToFloat() const;
    double ToDouble() const;
    int8_t ToInt8() const;
    int16_t ToInt16() const;
    int32_t ToInt32() const;
    int64_t ToInt64() const;
    uint8_t ToUint8() const;
    uint16_t ToUint16() const;
    uint32_t ToUint32() const;
    uint64_t ToUint64() const;
    op::fp16_t ToFp16() const;
    op::bfloat16 ToBf16() const;
    std::complex<float> ToComplex64() const;
    std::complex<double> ToComplex128() const;

    op::DataType type;
    alignas(16) char bytes[16] = {};
};

template <class T>
class aclArray {
public:
    aclArray(const T* values, uint64_t size) : values_(new T[size]), size_(size) {
        for (uint64_t i = 0; i < size; ++i) values_[i] = values[i];
    }
    aclArray(const aclArray&) = delete;
    ~aclArray() { delete[] values_; }

    T& operator[](uint64_t index) const { return values_[index]; }
    uint64_t Size() const { return size_; }
    const T* GetData() const { return values_; }
    const T* begin() const { return values_; }
    const T* end() const { return values_ + size_; }
    ge::AscendString ToString() const {
        std::string text = "[";
        for (uint64_t i = 0; i < size_; ++i) text += (i ? ", " : "") + std::to_string(values_[i]);
        return (text + "]").c_str();
    }

private:
    T* values_;
    uint64_t size_;
};

struct aclIntArray : aclArray<int64_t> {
    using aclArray::aclArray;
};
struct aclFloatArray : aclArray<float> {
    using aclArray::aclArray;
};
struct aclBoolArray : aclArray<bool> {
    using aclArray::aclArray;
};
struct aclTensorList : aclArray<const aclTensor*> {
    using aclArray::aclArray;
};
struct aclScalarList : aclArray<const aclScalar*> {
    using aclArray::aclArray;
};
