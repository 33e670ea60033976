// Undoing changes to a few entries of a large map, without a copy of all of it.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace gk {

/// Gives a function that puts those keys back as they are now, present or not.
template <typename Map>
std::function<void()> restorer(Map& map, std::span<const std::string> keys) {
    Map before;
    for (const std::string& key : keys) {
        if (const auto found = map.find(key); found != map.end()) before.insert(*found);
    }
    return [&map, before = std::move(before), keys = std::vector(keys.begin(), keys.end())] {
        for (const std::string& key : keys) map.erase(key);
        map.insert(before.begin(), before.end());
    };
}

}  // namespace gk
