// Dynamic inputs and outputs: lists of tensors.
#pragma once

#include "tensor.h"

struct CannpkgTensorList;

namespace cannpkg {

struct TensorListEntry {
    uint8_t* data;
    const int64_t* shape;
    uint64_t rank;
};

uint32_t GetTensorListSize(const CannpkgTensorList*);
TensorListEntry GetTensorListEntry(const Call&, const CannpkgTensorList*, uint32_t index);

}  // namespace cannpkg

namespace AscendC {

template <class T>
class TensorDesc {
public:
    void SetShapeAddr(uint64_t* shape) { shape_ = shape; }
    uint64_t GetDim() const { return tensor_.rank; }
    uint64_t GetIndex() const { return index_; }
    uint64_t GetShape(uint32_t axis) const { return tensor_.shape[axis]; }
    T* GetDataPtr() const { return (T*)tensor_.data; }

    GlobalTensor<T> GetDataObj() const {
        uint64_t count = 1;
        for (uint64_t axis = 0; axis < GetDim(); ++axis) count *= GetShape(axis);
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(GetDataPtr(), count);
        return tensor;
    }

private:
    friend class ListTensorDesc;
    cannpkg::TensorListEntry tensor_{};
    uint64_t index_ = 0;
    uint64_t* shape_ = nullptr;
};

class ListTensorDesc {
public:
    ListTensorDesc(void* list = nullptr, uint32_t = 0, uint32_t = 0) { Init(list); }
    void Init(void* list, uint32_t = 0, uint32_t = 0) { list_ = (CannpkgTensorList*)list; }
    uint32_t GetSize() const { return cannpkg::GetTensorListSize(list_); }

    template <class T>
    T* GetDataPtr(uint32_t index, CANNPKG_CALLER) const {
        return (T*)cannpkg::GetTensorListEntry({"ListTensorDesc::GetDataPtr", location}, list_,
                                               index)
            .data;
    }

    template <class T>
    void GetDesc(TensorDesc<T>& desc, uint32_t index, CANNPKG_CALLER) const {
        desc.tensor_ =
            cannpkg::GetTensorListEntry({"ListTensorDesc::GetDesc", location}, list_, index);
        desc.index_ = index;
        for (uint64_t axis = 0; desc.shape_ && axis < desc.GetDim(); ++axis) {
            desc.shape_[axis] = desc.GetShape(axis);
        }
    }

private:
    const CannpkgTensorList* list_;
};

}  // namespace AscendC
