#pragma once

#include <string_view>
#include <vector>

#include "tools/text/outline.hpp"

namespace gk::tools {

/// What stands between two tokens of the source.
struct Gap {
    struct Comment {
        std::string_view text;
        bool follows_blank = false;
    };

    /// The gap before that token, which takes in any `;` there.
    Gap(const Outline& outline, TokenId token);

    std::string_view trailing;      ///< the comment on the line of the token before
    std::vector<Comment> comments;  ///< those on lines of their own
    bool ends_in_blank = false;

    [[nodiscard]] bool has_comment() const { return !trailing.empty() || !comments.empty(); }
};

}  // namespace gk::tools
