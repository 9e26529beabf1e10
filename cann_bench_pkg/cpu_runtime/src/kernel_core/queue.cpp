// TPipe, TBufPool and queues: the allocation of buffers, their lifetime, and their events.
#include "core.h"

namespace cannpkg {

namespace {

LocalView MakeBufferView(Buffer* buffer) {
    return {buffer->address, uint64_t{buffer->address} + buffer->size, buffer->size, buffer};
}

// A queue's buffers are stored in its TPipe.
Core& BeginQueueCall(const Call& call) {
    Core& core = BeginCall(call);
    if (core.registers.pipe && !core.registers.live_pipe_count) {
        AbortBlock(
            "the TPipe that owns the queue's buffers has been destroyed. Declare it in the "
            "entry function or as a member, so that it outlives the queue's last use");
    }
    return core;
}

void WaitForEnqueueEvent(Core& core, Buffer& buffer, PipePair pipes) {
    const PipePair set_pipes = buffer.enqueue_event.pipes;
    if (buffer.enqueue_event.is_pending &&
        (set_pipes.source != pipes.source || set_pipes.target != pipes.target)) {
        ReportFault(Severity::kError,
                    "waits for the event %s, but EnQue at %s set %s, so the device would wait "
                    "forever. Give both calls the same positions",
                    FormatEvent(pipes).characters,
                    FormatLocation(buffer.enqueue_location).characters,
                    FormatEvent(set_pipes).characters);
    }
    core.order.WaitForQueueEvent(buffer.enqueue_event);
}

}  // namespace

void BufferPool::AssignRange(uint32_t begin, uint32_t size) {
    begin_ = begin;
    size_ = size;
    used_bytes_ = buffer_count_ = 0;
    is_reset_ = false;
}

uint32_t BufferPool::AllocateBytes(uint64_t size) {
    const uint64_t required_bytes = used_bytes_ + size;
    if (required_bytes > size_) {
        AbortBlock("requires %lu bytes of UB in total, but this %s has %u", required_bytes,
                   size_ == current_core->ub.GetSize() ? "SoC" : "pool", size_);
    }
    if (is_reset_) {
        ReportFault(Severity::kWarning,
                    "Reset has cleared the pool's address, so the device would allocate from the "
                    "start of UB. Call InitBufPool again first");
    }
    const uint32_t address = begin_ + used_bytes_;
    used_bytes_ = required_bytes;
    current_core->ub.Reserve(begin_ + used_bytes_);
    return address;
}

Buffer* BufferPool::AllocateBuffers(uint32_t count, uint32_t size) {
    const uint32_t aligned_size = RoundUp(size);
    const uint32_t address = AllocateBytes(count * RoundUp(size));
    if (buffer_count_ + count > kMaxBuffers) {
        AbortBlock("requires %u buffers, but the limit is %u buffers", buffer_count_ + count,
                   kMaxBuffers);
    }
    Buffer* const first = buffers_ + buffer_count_;
    for (uint32_t i = 0; i < count; ++i) {
        first[i] = {address + i * aligned_size, aligned_size, BufferState::kUnused, {}, {}, {}, {}};
    }
    buffer_count_ += count;
    return first;
}

LocalView BufferPool::GetUnallocatedRange() const {
    return {begin_ + used_bytes_, uint64_t{begin_} + size_, size_ - used_bytes_, nullptr};
}

bool BufferPool::InitBuffer(Queue& queue, uint8_t count, uint32_t size, SourceLocation location) {
    BeginCall({"InitBuffer", location});
    queue = Queue(queue.depth_, queue.pipes_);
    queue.buffers_ = AllocateBuffers(count, size);
    queue.buffer_count_ = count;
    return true;
}

bool BufferPool::InitBuffer(ScratchBuffer& scratch, uint32_t size, SourceLocation location) {
    BeginCall({"InitBuffer", location});
    scratch.view_ = MakeBufferView(AllocateBuffers(1, size));
    scratch.view_.buffer = nullptr;
    return true;
}

bool BufferPool::InitBufPool(BufferPool& pool, uint32_t size, SourceLocation location) {
    BeginCall({"InitBufPool", location});
    pool.AssignRange(AllocateBytes(RoundUp(size)), RoundUp(size));
    return true;
}

bool BufferPool::InitBufPool(BufferPool& pool, uint32_t size, const BufferPool& shared,
                             SourceLocation location) {
    BeginCall({"InitBufPool", location});
    if (size > shared.size_) {
        AbortBlock("requires %u bytes, but the shared pool has %u", size, shared.size_);
    }
    pool.AssignRange(shared.begin_, shared.size_);
    return true;
}

void BufferPool::Reset(SourceLocation location) {
    PipeOrder& order = BeginCall({"Reset", location}).order;
    for (uint32_t i = 0; i < buffer_count_; ++i) order.WaitForQueueEvent(buffers_[i].free_event);
    AssignRange(begin_, size_);
    is_reset_ = true;
}

void BufferPool::WarnOfUnreleasedBuffers() const {
    for (const Buffer* buffer = buffers_; buffer != buffers_ + buffer_count_; ++buffer) {
        if (buffer->enqueue_event.is_pending) {
            ReportFaultAt({"EnQue", buffer->enqueue_location}, Severity::kWarning,
                          "the tensor is never dequeued, so its event is still set when the "
                          "kernel ends. Call DeQue");
        } else if (buffer->state == BufferState::kAllocated) {
            ReportFaultAt({"AllocTensor", buffer->state_location}, Severity::kWarning,
                          "the tensor is leaked, so another iteration could wait forever for its "
                          "buffer. Call FreeTensor after its last use");
        }
    }
}

bool Queue::HasIdleBuffer() const {
    for (uint32_t i = 0; i < buffer_count_; ++i) {
        if (buffers_[i].state != BufferState::kAllocated) return true;
    }
    return false;
}

LocalView Queue::AcquireBuffer(SourceLocation location) {
    Core& core = BeginQueueCall({"AllocTensor", location});
    if (!buffer_count_) AbortBlock("the queue has no buffers. Call InitBuffer first");
    if (!HasIdleBuffer()) {
        AbortBlock(
            "all %u of the queue's buffers are in use, so the device would wait forever. The "
            "oldest is from AllocTensor at %s. Call FreeTensor first",
            buffer_count_, FormatLocation(buffers_[next_buffer_].state_location).characters);
    }
    Buffer* buffer;
    do {
        buffer = buffers_ + next_buffer_;
        if (++next_buffer_ == buffer_count_) next_buffer_ = 0;
    } while (buffer->state == BufferState::kAllocated);
    if (buffer->free_event.is_pending && (buffer->free_event.pipes.source != pipes_.target ||
                                          buffer->free_event.pipes.target != pipes_.source)) {
        ReportFault(Severity::kError,
                    "FreeTensor at %s returned this buffer to a queue of another position, so the "
                    "device would wait forever. Free a tensor to the queue that allocated it",
                    FormatLocation(buffer->state_location).characters);
    }
    core.order.WaitForQueueEvent(buffer->free_event);
    buffer->state = BufferState::kAllocated;
    buffer->state_location = location;
    return MakeBufferView(buffer);
}

Buffer& Queue::GetAllocatedBuffer(const LocalView& tensor) const {
    if (!tensor.buffer) AbortBlock("the tensor was not allocated from a queue");
    if (tensor.buffer->state == BufferState::kFreed) {
        ReportFault(
            Severity::kError,
            "FreeTensor at %s has already freed the tensor. Free it once, after its last use",
            FormatLocation(tensor.buffer->state_location).characters);
    }
    if (tensor.buffer < buffers_ || tensor.buffer >= buffers_ + buffer_count_) {
        ReportFault(Severity::kWarning,
                    "the tensor belongs to another queue. Use the queue of AllocTensor at %s",
                    FormatLocation(tensor.buffer->state_location).characters);
    }
    return *tensor.buffer;
}

void Queue::ReleaseBuffer(SourceLocation location, const LocalView& tensor) {
    Core& core = BeginQueueCall({"FreeTensor", location});
    Buffer& buffer = GetAllocatedBuffer(tensor);
    buffer.free_event = core.order.SetQueueEvent({pipes_.target, pipes_.source});
    buffer.state = BufferState::kFreed;
    buffer.state_location = location;
}

bool Queue::PushBuffer(SourceLocation location, const LocalView& tensor, PipePair pipes) {
    Core& core = BeginQueueCall({"EnQue", location});
    Buffer& buffer = GetAllocatedBuffer(tensor);
    if (buffer.enqueue_event.is_pending) {
        ReportFault(Severity::kWarning,
                    "the buffer was never dequeued after EnQue at %s, whose event stays set. "
                    "Call DeQue",
                    FormatLocation(buffer.enqueue_location).characters);
        core.order.ReleaseId(buffer.enqueue_event.pipes, buffer.enqueue_event.id);
    }
    buffer.enqueue_event = core.order.SetQueueEvent(pipes);
    buffer.enqueue_location = location;
    if (depth_) ring_[(head_ + queued_count_++) % kMaxBuffers] = &buffer;
    return true;
}

LocalView Queue::PopBuffer(SourceLocation location, PipePair pipes) {
    Core& core = BeginQueueCall({"DeQue", location});
    if (!queued_count_) AbortBlock("the queue is empty. Call EnQue first");
    // On overflow the device overwrites the oldest entry, which is an error only if it is dequeued.
    if (queued_count_ > depth_) {
        AbortBlock("%u tensors were enqueued in a queue of depth %u", queued_count_, depth_);
    }
    --queued_count_;
    Buffer* buffer = ring_[head_++ % kMaxBuffers];
    WaitForEnqueueEvent(core, *buffer, pipes);
    return MakeBufferView(buffer);
}

void Queue::WaitForBuffer(SourceLocation location, const LocalView& tensor) {
    Core& core = BeginQueueCall({"DeQue", location});
    if (depth_) AbortBlock("takes a tensor only if the queue's depth is 0, got depth %u", depth_);
    Buffer& buffer = GetAllocatedBuffer(tensor);
    if (!buffer.enqueue_event.is_pending) {
        AbortBlock("the tensor is not enqueued. Call EnQue first");
    }
    WaitForEnqueueEvent(core, buffer, pipes_);
}

void Queue::FreeAllEvent(SourceLocation location) {
    PipeOrder& order = BeginQueueCall({"FreeAllEvent", location}).order;
    for (uint32_t i = 0; i < buffer_count_; ++i) order.WaitForQueueEvent(buffers_[i].free_event);
}

}  // namespace cannpkg

namespace AscendC {

using cannpkg::current_core;

TPipe::TPipe() {
    ++current_core->registers.live_pipe_count;
    InitSocState();
    Init();
}

TPipe::~TPipe() {
    // A destructor has no caller location. Its reports are at the calls that they concern.
    Destroy(current_core->call.location);
    --current_core->registers.live_pipe_count;
}

void TPipe::Init() {
    AssignRange(0, current_core->ub.GetSize());
    current_core->order.ReleaseAllIds();
    current_core->registers.pipe = this;
}

void TPipe::Reset(cannpkg::SourceLocation location) {
    BufferPool::Reset(location);
    InitSocState();
    Init();
}

void TPipe::Destroy(cannpkg::SourceLocation location) {
    WarnOfUnreleasedBuffers();
    BufferPool::Reset(location);
    current_core->order.SynchronizeAll();
}

}  // namespace AscendC

AscendC::TPipe* GetTPipePtr() { return cannpkg::current_core->registers.pipe; }
