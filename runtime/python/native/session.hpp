// gk.h's sessions, with Python's values for their variables.
#pragma once

#include "queue.hpp"

namespace gk::python {

class Session {
public:
    explicit Session(const Context& context);

    /// `print(line)` and `draw(png)` are called as the entry runs. Gives the text of its last value
    /// or None, and the names that it defines.
    nb::tuple run(const std::string& source, const std::string& name,
                  const std::vector<std::string>& params, const nb::callable& print,
                  const nb::callable& draw);
    /// The queue is gk's own on the session's device.
    void set(const Queue& queue, const nb::dict& variables);
    /// Its arrays are copies.
    [[nodiscard]] nb::object get(const std::string& name) const;
    [[nodiscard]] std::string definitions() const;

private:
    std::shared_ptr<gk_session> handle_;
};

}  // namespace gk::python
