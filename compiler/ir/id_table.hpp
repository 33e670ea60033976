// The index of the tables that merge equal nodes. Planning spends much of its time here, so it is
// one flat array, and the nodes stay in their owner's vector.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace gk::ir {

/// Ids under keys. A key may be a hash that several ids share.
class IdTable {
public:
    /// One under that key for which `is_wanted` holds.
    template <typename Predicate>
    [[nodiscard]] std::optional<std::uint32_t> find(std::uint32_t key, Predicate is_wanted) const {
        if (entries_.empty()) return std::nullopt;
        for (std::size_t at = home(key); entries_[at].id != vacant; at = after(at)) {
            if (entries_[at].key == key && is_wanted(entries_[at].id)) return entries_[at].id;
        }
        return std::nullopt;
    }

    [[nodiscard]] std::optional<std::uint32_t> find(std::uint32_t key) const {
        return find(key, [](std::uint32_t /*id*/) { return true; });
    }

    void add(std::uint32_t key, std::uint32_t id) {
        if (2 * ++count_ > entries_.size()) grow();
        place({key, id});
    }

    /// The id must be there, under that key.
    void remove(std::uint32_t key, std::uint32_t id) {
        std::size_t at = home(key);
        while (entries_[at].id != id) at = after(at);
        entries_[at] = {};
        --count_;
        // A search stops at the gap, so those beyond it take their places anew.
        for (at = after(at); entries_[at].id != vacant; at = after(at))
            place(std::exchange(entries_[at], {}));
    }

private:
    static constexpr std::uint32_t vacant = UINT32_MAX;

    struct Entry {
        std::uint32_t key = 0;
        std::uint32_t id = vacant;
    };

    /// Keys may be neighbouring numbers, so they are scattered by the golden ratio.
    [[nodiscard]] std::size_t home(std::uint32_t key) const {
        return std::uint64_t{key * 0x9E3779B9U} * entries_.size() >> 32;
    }
    [[nodiscard]] std::size_t after(std::size_t at) const {
        return (at + 1) & (entries_.size() - 1);
    }

    void place(Entry entry) {
        std::size_t at = home(entry.key);
        while (entries_[at].id != vacant) at = after(at);
        entries_[at] = entry;
    }

    void grow() {
        std::vector<Entry> larger(std::max<std::size_t>(32, 4 * entries_.size()));
        for (const Entry entry : std::exchange(entries_, std::move(larger))) {
            if (entry.id != vacant) place(entry);
        }
    }

    std::vector<Entry> entries_;  ///< a power of two, at most half in use
    std::size_t count_ = 0;
};

}  // namespace gk::ir
