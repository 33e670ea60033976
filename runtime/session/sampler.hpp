// Turns arrays on the device into figures, and copies only a picture's worth to the host.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/picture/figure.hpp"
#include "runtime/session/session.hpp"

namespace gk::runtime {

/// A series before it is reduced: two vectors of one length, which is not 0.
struct Curve {
    Value x;
    Value y;
    std::string label;
    /// Without one, it is a line unless x goes back and forth.
    std::optional<picture::Style> style;
};

class Sampler {
public:
    /// Errors stand at `blame`.
    Sampler(const Executor& executor, dsl::Span blame);

    picture::Figure plot(std::span<const Curve> curves, picture::Scale::Kind across,
                         picture::Scale::Kind down, picture::Size room);
    picture::Figure image(const Value& image, picture::Size room);

    Value positions(const Value& vector);
    Value column(const Value& matrix, std::int64_t index);

private:
    /// What x does from one point to the next.
    struct Course {
        bool rises = false;
        bool falls = false;
        bool has_nan = false;
    };

    Value call(std::string_view kernel, std::vector<Value> arguments);
    std::vector<double> numbers(const Value& array);
    picture::Series reduce(const Curve& curve, Course course, const picture::Figure& figure);

    Session session_;
    dsl::Span blame_;
};

}  // namespace gk::runtime
