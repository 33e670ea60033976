// The compiler recurses as deep as a program nests, which at gk's limits takes about 2 MB of stack.
// A host's thread may have far less.
#pragma once

#include <functional>
#include <optional>
#include <type_traits>

namespace gk {

/// Runs the work on the calling thread: on its own stack if that has room, and otherwise on one
/// that is made for the purpose. What the work throws is passed on.
void run_with_ample_stack(const std::function<void()>& work);

/// The same, for work that has a result.
template <typename Work>
std::invoke_result_t<Work> with_ample_stack(Work work) {
    std::optional<std::invoke_result_t<Work>> result;
    run_with_ample_stack([&] { result.emplace(work()); });
    return std::move(result).value();
}

}  // namespace gk
