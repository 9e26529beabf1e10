// The built-in operators that only move data. Each one is a view, a copy, or a copy of a view.
#include <cannpkg/l0op.h>

#include "nnopbase/call.h"

#define REQUIRE(condition) CHECK_RET(condition, nullptr)

namespace l0op {

static op::Shape ConvertToShape(const aclIntArray* dims) {
    op::Shape shape;
    op::ToShape(dims->GetData(), dims->Size(), shape);
    return shape;
}

static const aclTensor* CopyStridedView(const aclTensor* x, const op::Shape& shape,
                                        const op::Strides& strides, int64_t offset,
                                        aclOpExecutor* executor) {
    aclTensor* view = executor->CreateView(x, shape, x->storage_shape, strides, offset);
    return cannpkg::AddContiguousCopy(executor, *view, x->type);
}

const aclTensor* Contiguous(const aclTensor* x, aclOpExecutor* executor) {
    REQUIRE(x);
    if (op::IsPrivateFormat(x->storage_format)) return x;
    if (op::IsContiguous(x)) return executor->CreateView(x, x->view_shape, x->offset);
    return cannpkg::AddContiguousCopy(executor, *x, x->type);
}

const aclTensor* ViewCopy(const aclTensor* x, const aclTensor* view, aclOpExecutor* executor) {
    REQUIRE(x && view && x->type == view->type && x->Numel() == view->Numel());
    cannpkg::AddCopy(executor, *Reshape(x, view->view_shape, executor), *view);
    return view;
}

const aclTensor* Cast(const aclTensor* x, op::DataType type, aclOpExecutor* executor) {
    REQUIRE(x);
    return x->type == type ? x : cannpkg::AddContiguousCopy(executor, *x, type);
}

const aclTensor* Reshape(const aclTensor* x, const op::Shape& shape, aclOpExecutor* executor) {
    REQUIRE(x);
    if (shape == x->view_shape) return x;
    op::Shape resolved_shape = shape;
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
        if (shape[axis] == -1 && shape.GetShapeSize() < 0) {
            resolved_shape[axis] = x->Numel() / -shape.GetShapeSize();
        }
    }
    REQUIRE(resolved_shape.GetShapeSize() == x->Numel());
    x = Contiguous(x, executor);
    return executor->CreateView(x, resolved_shape, x->offset);
}

const aclTensor* Reshape(const aclTensor* x, const aclIntArray* shape, aclOpExecutor* executor) {
    REQUIRE(shape);
    return Reshape(x, ConvertToShape(shape), executor);
}

const aclTensor* Transpose(const aclTensor* x, const aclIntArray* order, aclOpExecutor* executor) {
    REQUIRE(x && order && order->Size() == x->strides.size());
    int64_t rank = order->Size();
    op::Shape shape;
    op::Strides strides;
    uint32_t seen_axes = 0;
    for (int64_t axis : *order) {
        axis += axis < 0 ? rank : 0;
        REQUIRE(axis >= 0 && axis < rank && !(seen_axes >> axis & 1));
        seen_axes |= 1 << axis;
        shape.AppendDim(x->view_shape[axis]);
        strides.push_back(x->strides[axis]);
    }
    return CopyStridedView(x, shape, strides, x->offset, executor);
}

const aclTensor* Slice(const aclTensor* x, const aclIntArray* starts, const aclIntArray* sizes,
                       aclOpExecutor* executor) {
    REQUIRE(x && starts && sizes);
    REQUIRE(starts->Size() == x->strides.size() && sizes->Size() == starts->Size());
    op::Shape shape = ConvertToShape(sizes);
    int64_t offset = x->offset;
    for (size_t axis = 0; axis < starts->Size(); ++axis) {
        int64_t start = (*starts)[axis], remaining = x->view_shape[axis] - start;
        if (shape[axis] == -1) shape[axis] = remaining;
        REQUIRE(start >= 0 && shape[axis] >= 0 && shape[axis] <= remaining);
        offset += start * x->strides[axis];
    }
    return CopyStridedView(x, shape, x->strides, offset, executor);
}

const aclTensor* ReFormat(const aclTensor* x, const op::Format& format, aclOpExecutor* executor) {
    REQUIRE(x);
    aclTensor* view =
        executor ? executor->CreateView(x, x->view_shape, x->storage_shape, x->strides, x->offset)
                 : const_cast<aclTensor*>(x);
    view->view_format = view->storage_format = view->original_format = format;
    return view;
}

// CANN has no header for the following operators. Projects declare them and link to libopapi.so.

const aclTensor* BroadcastTo(const aclTensor* x, const aclIntArray* dims, aclOpExecutor* executor) {
    op::Shape shape;
    REQUIRE(x && dims && op::BroadcastInferShape(x->view_shape, ConvertToShape(dims), shape));
    op::Strides strides(shape.GetDimNum() - x->strides.size(), 0);
    for (size_t axis = 0; axis < x->strides.size(); ++axis) {
        strides.push_back(x->view_shape[axis] == 1 ? 0 : x->strides[axis]);
    }
    return CopyStridedView(x, shape, strides, x->offset, executor);
}

const aclTensor* BroadcastTo(const aclTensor* x, const aclTensor* y, const aclTensor*,
                             aclOpExecutor* executor) {
    REQUIRE(y);
    aclIntArray dims(&y->view_shape[0], y->view_shape.GetDimNum());
    return ViewCopy(BroadcastTo(x, &dims, executor), y, executor);
}

const aclTensor* Expand(const aclTensor* x, const aclIntArray* dims, aclOpExecutor* executor) {
    return BroadcastTo(x, dims, executor);
}

const aclTensor* Fill(const aclTensor*, const aclTensor* value, const aclIntArray* dims,
                      aclOpExecutor* executor) {
    return BroadcastTo(Reshape(value, op::Shape(), executor), dims, executor);
}

const aclTensor* UnsqueezeNd(const aclTensor* x, const aclIntArray* axes, aclOpExecutor* executor) {
    REQUIRE(x && axes);
    int64_t rank = x->strides.size() + axes->Size(), next = 0;
    op::Shape shape;
    for (int64_t axis = 0; axis < rank; ++axis) {
        bool is_inserted = std::count(axes->begin(), axes->end(), axis) ||
                           std::count(axes->begin(), axes->end(), axis - rank);
        shape.AppendDim(is_inserted ? 1 : x->view_shape.GetDim(next++));
    }
    REQUIRE(size_t(next) == x->strides.size());
    return Reshape(x, shape, executor);
}

const aclTensor* SqueezeNd(const aclTensor* x, const aclIntArray* axes, aclOpExecutor* executor) {
    REQUIRE(x && axes);
    int64_t rank = x->strides.size();
    op::Shape shape;
    for (int64_t axis = 0; axis < rank; ++axis) {
        bool is_selected = !axes->Size() || std::count(axes->begin(), axes->end(), axis) ||
                           std::count(axes->begin(), axes->end(), axis - rank);
        if (!is_selected || x->view_shape[axis] != 1) shape.AppendDim(x->view_shape[axis]);
    }
    return Reshape(x, shape, executor);
}

const aclTensor* UnsqueezeNd(const aclTensor* x, int64_t axis, aclOpExecutor* executor) {
    return UnsqueezeNd(x, executor->AllocIntArray(&axis, 1), executor);
}

const aclTensor* SqueezeNd(const aclTensor* x, int64_t axis, aclOpExecutor* executor) {
    return SqueezeNd(x, executor->AllocIntArray(&axis, 1), executor);
}

}  // namespace l0op
