// A kernel with arguments, run on a device and held against the reference evaluator.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/ir/program.hpp"
#include "runtime/executor/executor.hpp"
#include "tests/reference/tensor.hpp"

namespace gk::test {

using reference::Index;

/// How an argument lies in memory.
enum class Layout : std::uint8_t { dense, misaligned, transposed, reversed, strided, broadcast };

struct Input {
    ir::DType type = ir::DType::f32;
    std::vector<int> axes;  ///< which of the trial's sizes each has
    Layout layout = Layout::dense;
    bool has_special_values = false;
};

struct Trial {
    std::uint64_t seed = 0;  ///< of the elements
    Index sizes;
    std::vector<Input> inputs;  ///< named a, b, c and so on
    /// Each is a list of statements, of which the last begins "name = " and gives a result.
    std::vector<std::vector<std::string>> programs;

    bool has_ties = true;  ///< some inputs of floats hold only whole numbers

    /// The kernel `f`, which holds all the programs, and the fns that they may call.
    [[nodiscard]] std::string source() const;
    /// `text` is that source, perhaps laid out in another way.
    [[nodiscard]] ir::Program checked(const dsl::SourcePtr& text) const;
    [[nodiscard]] ir::Program checked() const;
    [[nodiscard]] std::vector<reference::Tensor> arguments() const;
};

/// What the comparisons so far have covered.
struct Coverage {
    std::int64_t elements = 0;
    std::int64_t undecided = 0;  ///< of those, where any answer was right
    std::int64_t reused_plans = 0;
    std::set<std::string> schedules;
};

/// Runs the trial twice, and then with each of `other_sizes` that has an answer, through the same
/// plans where their guards allow. Says what is wrong, and then leaves those sizes in the trial.
/// Throws `reference::NoAnswer` if the trial itself has none.
std::optional<std::string> find_fault(Trial& trial, const std::vector<Index>& other_sizes,
                                      const std::shared_ptr<device::Device>& device,
                                      Coverage& coverage);

/// A smaller trial that still has a fault, as a script that asserts the right answer.
std::string shrink_to_script(Trial trial,
                             const std::function<std::shared_ptr<device::Device>()>& open);

}  // namespace gk::test
