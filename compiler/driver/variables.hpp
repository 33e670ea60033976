// The top level's variables where nothing runs, so that only examples of them are known.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/check/check.hpp"
#include "compiler/driver/examples.hpp"

namespace gk::driver {

/// Thrown where checking depends on something that only a run would show.
struct Unknown {};

class Variables final : public check::Environment {
public:
    /// Nothing for a variable of unknown type.
    std::map<std::string, std::optional<Example>, std::less<>> all;

    [[nodiscard]] std::optional<check::Description> describe(std::string_view name) const override;
    [[nodiscard]] std::uint64_t peek(std::string_view name, std::size_t slot) const override;
    [[nodiscard]] std::optional<std::int64_t> peek_size(std::string_view name, std::size_t slot,
                                                        int axis, bool is_needed) const override;
    [[nodiscard]] std::vector<std::string> names() const override;
    check::Description load(const dsl::Span& call, const std::string& variable,
                            const std::string& path, const check::FilePart& part) override;
    ir::Scalar scalar_now(const dsl::Expr& /*expression*/) override { throw Unknown{}; }
    std::string text_now(const dsl::Expr& /*expression*/, const std::string& /*spec*/) override {
        throw Unknown{};
    }

    /// Gives the arguments variables that no script can name.
    std::vector<check::CallArgument> pass(const Examples& arguments);
    /// The program's arguments, if the sizes of all are known.
    [[nodiscard]] std::optional<std::vector<ir::InputFacts>> arguments_of(
        const check::Checked& checked) const;
};

}  // namespace gk::driver
