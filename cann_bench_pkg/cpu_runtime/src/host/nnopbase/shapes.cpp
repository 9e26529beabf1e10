// The shape helpers of host code (Ops::Base) and of API code (op).
#include <cannpkg/api_utils.h>
#include <cannpkg/shape_util.h>

namespace op {

void ToShape(const int64_t* dims, uint64_t rank, Shape& shape) {
    shape.SetScalar();
    for (uint64_t axis = 0; axis < rank; ++axis) shape.AppendDim(dims[axis]);
}

void ToShape(const ShapeVector& dims, Shape& shape) { ToShape(dims.data(), dims.size(), shape); }

ShapeVector ToShapeVector(const Shape& shape) {
    return ShapeVector(&shape[0], &shape[0] + shape.GetDimNum());
}

void ToContiguousStrides(const Shape& shape, Strides& strides) {
    strides.assign(shape.GetDimNum(), 1);
    for (size_t axis = strides.size(); axis > 1; --axis) {
        strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
    }
}

bool BroadcastInferShape(const Shape& a, const Shape& b, Shape& result) {
    if (a.GetDimNum() < b.GetDimNum()) return BroadcastInferShape(b, a, result);
    Shape broadcast_shape = a;
    for (size_t axis = 0; axis < b.GetDimNum(); ++axis) {
        int64_t& size = broadcast_shape[a.GetDimNum() - b.GetDimNum() + axis];
        if (size == 1) size = b[axis];
        if (size != b[axis] && b[axis] != 1) return false;
    }
    result = broadcast_shape;
    return true;
}

bool CheckBroadcastShape(const Shape& a, const Shape& b) {
    Shape result;
    return BroadcastInferShape(a, b, result);
}

bool IsContiguous(const aclTensor* tensor) {
    if (!tensor || tensor->IsEmpty() || IsPrivateFormat(tensor->storage_format)) return true;
    Strides contiguous_strides;
    ToContiguousStrides(tensor->view_shape, contiguous_strides);
    for (size_t axis = 0; axis < contiguous_strides.size(); ++axis) {
        if (tensor->view_shape[axis] != 1 && tensor->strides[axis] != contiguous_strides[axis]) {
            return false;
        }
    }
    return true;
}

bool Validate(const aclTensor* tensor) {
    int64_t available_bytes = ge::GetSizeInBytes(tensor->Size() - tensor->offset, tensor->type);
    return tensor->offset >= 0 && int64_t(tensor->GetSpanBytes()) <= available_bytes;
}

ge::AscendString ToString(const Strides& strides) {
    return aclIntArray(strides.data(), strides.size()).ToString();
}

ge::AscendString ToString(const Shape& shape) { return ToString(ToShapeVector(shape)); }

}  // namespace op

namespace Ops::Base {

using gert::Shape;

static ge::graphStatus ToGraphStatus(bool succeeded) {
    return succeeded ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

std::string ToString(ge::DataType type) { return op::ToString(type).GetString(); }
std::string ToString(ge::Format format) { return op::ToString(format).GetString(); }
std::string ToString(const Shape& shape) { return op::ToString(shape).GetString(); }

bool IsUnknownRank(const Shape& shape) { return shape == Shape{ge::UNKNOWN_DIM_NUM}; }
void SetUnknownRank(Shape& shape) { shape = {ge::UNKNOWN_DIM_NUM}; }

bool IsUnknownShape(const Shape& shape) {
    return std::count(&shape[0], &shape[0] + shape.GetDimNum(), ge::UNKNOWN_DIM);
}

void SetUnknownShape(int64_t rank, Shape& shape) {
    op::ToShape(op::ShapeVector(rank, ge::UNKNOWN_DIM), shape);
}

const Shape& EnsureNotScalar(const Shape& shape) {
    static const Shape one = {1};
    return shape.IsScalar() ? one : shape;
}

bool BroadcastShape(const Shape* a, const Shape* b, Shape* result) {
    return a && b && result && op::BroadcastInferShape(*a, *b, *result);
}

bool BroadcastShape(const std::vector<const Shape*>& shapes, Shape* result) {
    Shape broadcast_shape;
    for (const Shape* shape : shapes) {
        if (!BroadcastShape(&broadcast_shape, shape, &broadcast_shape)) return false;
    }
    return BroadcastShape(&broadcast_shape, &broadcast_shape, result);
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t input_count) {
    std::vector<const Shape*> shapes;
    for (size_t i = 0; i < input_count; ++i) shapes.push_back(context->GetInputShape(i));
    return ToGraphStatus(BroadcastShape(shapes, context->GetOutputShape(0)));
}

ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context) {
    return InferShape4Broadcast(context, 2);
}

ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context) {
    OP_CHECK_NULL_WITH_CONTEXT(context, context->GetInputShape(0));
    for (size_t i = 0; context->GetOutputShape(i); ++i) {
        *context->GetOutputShape(i) = *context->GetInputShape(0);
    }
    return ge::GRAPH_SUCCESS;
}

bool ReadIntegers(const gert::Tensor* tensor, Shape& values) {
    if (!tensor || !op::IsIntegralType(tensor->type)) return false;
    if (size_t(tensor->GetShapeSize()) > Shape::kMaxDimNum) return false;
    values.SetDimNum(tensor->GetShapeSize());
    for (size_t i = 0; i < values.GetDimNum(); ++i) {
        cannpkg::Convert(tensor->GetData<char>() + i * op::TypeSize(tensor->type), tensor->type,
                         &values[i], ge::DT_INT64);
    }
    return true;
}

ge::graphStatus Reduce(const Shape& shape, const Shape& axes, bool keep_dims, Shape& result) {
    int64_t rank = shape.GetDimNum();
    bool reduced[Shape::kMaxDimNum] = {};
    for (int64_t axis : op::ToShapeVector(axes)) {
        OP_CHECK_IF(!CheckAxisBounds(std::max<int64_t>(rank, 1), axis),
                    OP_LOGE("reduce", "%s has no axis %" PRId64, ToString(shape).c_str(), axis),
                    return ge::GRAPH_FAILED);
        if (rank) reduced[(axis + rank) % rank] = true;
    }
    Shape output_shape;
    for (int64_t axis = 0; axis < rank; ++axis) {
        if (keep_dims || !reduced[axis]) output_shape.AppendDim(reduced[axis] ? 1 : shape[axis]);
    }
    result = output_shape;
    return ge::GRAPH_SUCCESS;
}

ge::graphStatus InferShape4Reduce(gert::InferShapeContext* context) {
    const bool* keep_dims = context->GetAttrs()->GetBool(0);
    Shape axes, *result = context->GetOutputShape(0);
    if (!keep_dims || !result || !GetConstIntToShape(context, 1, axes)) return ge::GRAPH_FAILED;
    return Reduce(*context->GetInputShape(0), axes, *keep_dims, *result);
}

}  // namespace Ops::Base
