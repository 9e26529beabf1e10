// TPipe, which allocates UB and event IDs, and the queues and buffers that it initializes.
#pragma once

#include "sync.h"
#include "tensor.h"

namespace cannpkg {

constexpr uint32_t kMaxBuffers = 64;

// An event that EnQue or FreeTensor has set, and that DeQue or AllocTensor waits for.
struct QueueEvent {
    bool is_pending;
    uint8_t id;
    PipePair pipes;
    VectorClock clock;
};

enum class BufferState : uint8_t { kUnused, kAllocated, kFreed };

// A range of UB allocated by a TPipe or a TBufPool.
struct Buffer {
    uint32_t address;
    uint32_t size;
    BufferState state;
    SourceLocation state_location;  // The AllocTensor or FreeTensor that set `state`.
    SourceLocation enqueue_location;
    QueueEvent enqueue_event, free_event;
};

// The pipes that write and then read the tensors of a queue between two positions.
constexpr PipePair GetQueuePipes(AscendC::TPosition source, AscendC::TPosition target) {
    return {
        source == AscendC::TPosition::GM || target != AscendC::TPosition::GM ? PIPE_MTE2 : PIPE_V,
        source == AscendC::TPosition::GM ? PIPE_V : PIPE_MTE3};
}

class Queue {
public:
    Queue(uint32_t depth, PipePair pipes) : depth_(depth), pipes_(pipes) {}

    template <class T>
    AscendC::LocalTensor<T> AllocTensor(CANNPKG_CALLER) {
        return AscendC::LocalTensor<T>(AcquireBuffer(location));
    }
    template <class T>
    void AllocTensor(AscendC::LocalTensor<T>& tensor, CANNPKG_CALLER) {
        tensor.memory = AcquireBuffer(location);
    }
    template <class T>
    void FreeTensor(const AscendC::LocalTensor<T>& tensor, CANNPKG_CALLER) {
        ReleaseBuffer(location, tensor.memory);
    }

    template <class T>
    bool EnQue(const AscendC::LocalTensor<T>& tensor, CANNPKG_CALLER) {
        return PushBuffer(location, tensor.memory, pipes_);
    }
    template <AscendC::TPosition source, AscendC::TPosition target, class T>
    bool EnQue(const AscendC::LocalTensor<T>& tensor, CANNPKG_CALLER) {
        return PushBuffer(location, tensor.memory, GetQueuePipes(source, target));
    }
    template <class T>
    AscendC::LocalTensor<T> DeQue(CANNPKG_CALLER) {
        return AscendC::LocalTensor<T>(PopBuffer(location, pipes_));
    }
    template <AscendC::TPosition source, AscendC::TPosition target, class T>
    AscendC::LocalTensor<T> DeQue(CANNPKG_CALLER) {
        return AscendC::LocalTensor<T>(PopBuffer(location, GetQueuePipes(source, target)));
    }
    // For a queue of depth 0, which stores no tensors.
    template <class T>
    void DeQue(AscendC::LocalTensor<T>& tensor, CANNPKG_CALLER) {
        WaitForBuffer(location, tensor.memory);
    }

    bool VacantInQue() const { return queued_count_ < depth_; }
    bool HasTensorInQue() const { return queued_count_; }
    int32_t GetTensorCountInQue() const { return queued_count_; }
    bool HasIdleBuffer() const;
    void FreeAllEvent(CANNPKG_CALLER);

private:
    friend class BufferPool;
    LocalView AcquireBuffer(SourceLocation);
    void ReleaseBuffer(SourceLocation, const LocalView&);
    bool PushBuffer(SourceLocation, const LocalView&, PipePair);
    LocalView PopBuffer(SourceLocation, PipePair);
    void WaitForBuffer(SourceLocation, const LocalView&);
    Buffer& GetAllocatedBuffer(const LocalView&) const;

    uint32_t depth_;
    PipePair pipes_;
    Buffer* buffers_ = nullptr;
    uint32_t buffer_count_ = 0;
    uint32_t next_buffer_ = 0;
    Buffer* ring_[kMaxBuffers];
    uint32_t head_ = 0;
    uint32_t queued_count_ = 0;
};

class ScratchBuffer {
public:
    template <class T>
    AscendC::LocalTensor<T> Get() const {
        return AscendC::LocalTensor<T>(view_);
    }
    template <class T>
    AscendC::LocalTensor<T> Get(uint32_t count) const {
        return GetWithOffset<T>(count, 0);
    }
    template <class T>
    AscendC::LocalTensor<T> GetWithOffset(uint32_t count, uint32_t offset) const {
        AscendC::LocalTensor<T> tensor(SliceUb(view_, offset));
        tensor.SetSize(count);
        return tensor;
    }

    // The queue interface. As on the device, it does not synchronize the pipes.
    template <class T>
    AscendC::LocalTensor<T> AllocTensor() const {
        return Get<T>();
    }
    template <class T>
    AscendC::LocalTensor<T> DeQue() const {
        return Get<T>();
    }
    template <class T>
    void EnQue(const AscendC::LocalTensor<T>&) const {}
    template <class T>
    void FreeTensor(const AscendC::LocalTensor<T>&) const {}

private:
    friend class BufferPool;
    LocalView view_;
};

// A bump allocator over a range of UB.
class BufferPool {
public:
    bool InitBuffer(Queue&, uint8_t count, uint32_t size, CANNPKG_CALLER);
    bool InitBuffer(ScratchBuffer&, uint32_t size, CANNPKG_CALLER);
    bool InitBufPool(BufferPool&, uint32_t size, CANNPKG_CALLER);
    bool InitBufPool(BufferPool&, uint32_t size, const BufferPool& shared, CANNPKG_CALLER);
    void Reset(CANNPKG_CALLER);
    // The part that no buffer has, which some APIs use as a temporary buffer.
    LocalView GetUnallocatedRange() const;

protected:
    void AssignRange(uint32_t begin, uint32_t size);
    void WarnOfUnreleasedBuffers() const;

private:
    uint32_t AllocateBytes(uint64_t size);
    Buffer* AllocateBuffers(uint32_t count, uint32_t size);

    uint32_t begin_ = 0;
    uint32_t size_ = 0;
    uint32_t used_bytes_ = 0;
    uint32_t buffer_count_ = 0;
    bool is_reset_ = false;
    Buffer buffers_[kMaxBuffers];
};

int32_t FindFreeEventId(const Call&, PipePair, bool allocate);
void ReleaseEventId(const Call&, PipePair, int32_t id);

}  // namespace cannpkg

namespace AscendC {

template <TPosition source, TPosition target, int32_t depth, auto = 0>
struct TQueBind : cannpkg::Queue {
    TQueBind() : Queue(depth, cannpkg::GetQueuePipes(source, target)) {}
};

template <TPosition position, int32_t depth, auto mask = 0>
struct TQue : TQueBind<position == TPosition::VECIN ? TPosition::GM : position,
                       position == TPosition::VECOUT ? TPosition::GM : position, depth, mask> {};

template <TPosition = TPosition::VECCALC>
struct TBuf : cannpkg::ScratchBuffer {};

template <TPosition, uint32_t = 4>
struct TBufPool : cannpkg::BufferPool {};

class TPipe : public cannpkg::BufferPool {
public:
    TPipe();
    ~TPipe();
    void Init();
    void Reset(CANNPKG_CALLER);
    void Destroy(CANNPKG_CALLER);

    TEventID FetchEventID(HardEvent event, CANNPKG_CALLER) {
        return cannpkg::FindFreeEventId({"FetchEventID", location}, cannpkg::DecodePipePair(event),
                                        /*allocate=*/false);
    }
    template <HardEvent event>
    TEventID FetchEventID(CANNPKG_CALLER) {
        return FetchEventID(event, location);
    }
    template <HardEvent event>
    TEventID AllocEventID(CANNPKG_CALLER) {
        return cannpkg::FindFreeEventId({"AllocEventID", location}, cannpkg::DecodePipePair(event),
                                        /*allocate=*/true);
    }
    template <HardEvent event>
    void ReleaseEventID(TEventID id, CANNPKG_CALLER) {
        cannpkg::ReleaseEventId({"ReleaseEventID", location}, cannpkg::DecodePipePair(event), id);
    }
};

}  // namespace AscendC

AscendC::TPipe* GetTPipePtr();

namespace AscendC {
using ::GetTPipePtr;
}
