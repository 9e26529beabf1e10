#include "core.h"

namespace cannpkg {

namespace {

Text DescribeUndefinedStore(Core& core, const Origin& origin) {
    if (origin.kind == Origin::kUb && !origin.is_computed && origin.site == core.GetSite()) {
        return FormatText("stores uninitialized UB. %s", GetOriginAdvice(origin));
    }
    const char* relation = origin.is_computed ? "that depends on" : "from";
    return FormatText("stores a value %s %s. %s",
                      origin.is_certain ? relation : "that may depend on",
                      FormatOrigin(origin, core.sites).characters, GetOriginAdvice(origin));
}

}  // namespace

UndefinedStores::Run::Run(const CannpkgSpan* span, const uint8_t* begin, const uint8_t* end,
                          size_t message_index)
    : span(span), begin(begin), end(end), message_index(message_index) {
    memcpy(first_bytes, begin, std::min<size_t>(end - begin, sizeof first_bytes));
}

size_t UndefinedStores::FindRun(const uint8_t* address) const {
    auto ends_before = [&](const Run& run) { return run.end <= address; };
    return std::partition_point(runs_.begin(), runs_.end(), ends_before) - runs_.begin();
}

void UndefinedStores::Add(Core& core, const CannpkgSpan& span, const uint8_t* address,
                          uint64_t size, const Origin& origin, Severity severity) {
    constexpr size_t kMaxRunCount = 4096;
    if (!span.is_output || runs_.size() >= kMaxRunCount) return;
    if (!origin.is_certain) severity = Severity::kWarning;
    size_t index = 0;
    while (index < messages_.size() && !(messages_[index].severity == severity &&
                                         IsSameCall(messages_[index].call, core.call))) {
        ++index;
    }
    if (index == messages_.size()) {
        messages_.push_back({core.call, severity, DescribeUndefinedStore(core, origin)});
    }
    Remove(address, address + size);
    runs_.insert(runs_.begin() + FindRun(address), Run(&span, address, address + size, index));
}

void UndefinedStores::Remove(const uint8_t* begin, const uint8_t* end) {
    const auto first = runs_.begin() + FindRun(begin);
    auto last = first;
    while (last != runs_.end() && last->begin < end) ++last;
    if (first == last) return;
    const Run head = *first, tail = last[-1];
    auto position = runs_.erase(first, last);
    if (end < tail.end) {
        position = runs_.insert(position, Run(tail.span, end, tail.end, tail.message_index));
    }
    if (head.begin < begin) {
        runs_.insert(position, Run(head.span, head.begin, begin, head.message_index));
    }
}

void UndefinedStores::Report(Launch& launch, uint32_t block) const {
    for (const Run& run : runs_) {
        if (launch.HasFailed()) return;
        const size_t size = std::min<size_t>(run.end - run.begin, sizeof run.first_bytes);
        if (memcmp(run.begin, run.first_bytes, size) != 0) continue;
        const Message& message = messages_[run.message_index];
        if (message.severity == Severity::kWarning && launch.HasWarning(message.call)) continue;
        launch.AddReport(message.severity, block, message.call,
                         FormatText("at byte %ld of %s, this call %s", run.begin - run.span->begin,
                                    run.span->name, message.text.characters));
    }
}

}  // namespace cannpkg
