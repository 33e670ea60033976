// Turns arrays on the device into figures, and copies only a picture's worth to the host.
#pragma once

#include <optional>

#include "runtime/picture/figure.hpp"
#include "runtime/session/session.hpp"

namespace gk::runtime {

class Sampler {
public:
    /// Errors stand at `blame`.
    Sampler(const Executor& executor, dsl::Span blame);

    /// Without a second, the first vector against its positions.
    picture::Figure plot(const Value& first, const std::optional<Value>& second,
                         picture::Size room);
    picture::Figure image(const Value& image, picture::Size room);

private:
    Value call(std::string_view kernel, std::vector<Value> arguments);
    std::vector<double> numbers(const Value& array);
    picture::Scale scale_of(const Value& array);

    Session session_;
    dsl::Span blame_;
};

}  // namespace gk::runtime
