#include "runtime/executor/fault_log.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gk::runtime {
namespace {

/// Reading a sheet costs about three launches, which this many runs share.
constexpr std::size_t runs_a_sheet = 1024;
constexpr std::size_t record_bytes = sizeof(executable::FaultRecord);

std::exception_ptr error_of(const LoadedPlan& loaded, const executable::FaultRecord& record) {
    if (record.tag == executable::FaultRecord::stop_tag)
        return std::make_exception_ptr(Interrupted{});
    const executable::FaultSite& site =
        loaded.plan.fault_sites.at(record.tag - FaultLog::first_tag);
    try {
        if (site.kind == executable::FaultSite::Kind::assertion)
            ir::fail_at(loaded.program->sites, site.site, dsl::ErrorKind::assertion, site.text);
        if (!site.text.empty()) {
            ir::fail_at(loaded.program->sites, site.site, dsl::ErrorKind::index,
                        fmt::format("a {} must be at least 0 and below {}, and one is {}",
                                    site.text, record.size, record.index));
        }
        ir::fail_at(loaded.program->sites, site.site, dsl::ErrorKind::index,
                    fmt::format("index {} is out of range for an axis of size {}", record.index,
                                record.size));
    } catch (const dsl::ScriptError&) {
        return std::current_exception();
    }
}

}  // namespace

bool FaultLog::ends_with(std::uint64_t call) const {
    return has_unread() && sheets_.back().runs.back().origin.call == call;
}

std::byte* FaultLog::open(const std::shared_ptr<LoadedPlan>& plan, const Origin& origin) {
    // Of one call only the first fault matters, so the passes of a loop can share a record.
    if (!ends_with(origin.call) || sheets_.back().runs.back().plan != plan || sheets_.back().end) {
        if (sheets_.empty() || sheets_.back().runs.size() == runs_a_sheet) {
            if (blank_.empty())
                blank_.push_back({device::zeros(side_, runs_a_sheet * record_bytes)});
            sheets_.push_back(std::move(blank_.back()));
            blank_.pop_back();
        }
        sheets_.back().runs.push_back({plan, origin});
        ++opened_;
    }
    return sheets_.back().records.data() + (sheets_.back().runs.size() - 1) * record_bytes;
}

void FaultLog::read(device::Stream& stream, const Sheet& sheet, std::size_t first,
                    std::size_t count, std::vector<Fault>& faults) {
    std::byte* const records = sheet.records.data() + first * record_bytes;
    copies_.resize(count);
    stream.download(copies_.data(), records, count * record_bytes);
    const std::size_t before = faults.size();
    for (std::size_t i = 0; i < count; ++i) {
        if (copies_[i].tag == 0) continue;
        const Run& run = sheet.runs[first + i];
        faults.push_back({run.origin, error_of(*run.plan, copies_[i])});
        stream.clear(records + i * record_bytes, record_bytes);
    }
    if (faults.size() > before) stream.synchronize();
}

std::vector<Fault> FaultLog::take(device::Stream& stream, std::uint64_t until) {
    std::vector<Fault> faults;
    while (read_ < until) {
        Sheet& sheet = sheets_.front();
        const std::size_t count = std::min(sheet.runs.size() - sheet.read, until - read_);
        read(stream, sheet, sheet.read, count, faults);
        sheet.read += count;
        read_ += count;
        if (sheet.read < sheet.runs.size()) break;
        sheet.runs.clear();
        blank_.push_back({std::move(sheet.records), std::move(sheet.runs)});
        sheets_.erase(sheets_.begin());
    }
    return faults;
}

bool FaultLog::is_due() const {
    return !sheets_.empty() && sheets_.back().runs.size() == runs_a_sheet;
}

std::vector<Fault> FaultLog::take_finished(device::Stream& stream) {
    if (!is_due()) return {};
    sheets_.back().end = stream.mark();
    std::uint64_t until = read_;
    for (const Sheet& sheet : sheets_) {
        if (!sheet.end->is_reached()) break;
        until += sheet.runs.size() - sheet.read;
    }
    return take(side_, until);
}

std::vector<Fault> FaultLog::poll() {
    std::vector<Fault> faults;
    for (const Sheet& sheet : sheets_) read(side_, sheet, 0, sheet.runs.size(), faults);
    return faults;
}

void FaultLog::stop_loops() {
    for (const Sheet& sheet : sheets_) {
        for (std::size_t run = sheet.read; run < sheet.runs.size(); ++run) {
            if (!sheet.runs[run].plan->plan.has_stoppable_loop()) continue;
            // A copy needs no room on the multiprocessors, which the loops may have all taken.
            side_.upload(sheet.records.data() + run * record_bytes,
                         &executable::FaultRecord::stop_tag,
                         sizeof executable::FaultRecord::stop_tag);
        }
    }
    side_.synchronize();
}

void FaultLog::forget() {
    sheets_.clear();
    read_ = opened_;
}

}  // namespace gk::runtime
