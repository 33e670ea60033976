#pragma once

#include "compiler/plan/schedule/ragged_writer.hpp"

namespace gk::plan::cuda::ragged {

/// A fold's state as one value, which threads can pass to each other.
class States {
public:
    States(WalkWriter& writer, const ir::Fold& fold) : w_(writer), type_(type_of(writer, fold)) {
        identity = w_.let("identity", of(w_.place(fold.identity)));
        merger = w_.merger("combine", type_, [&](Expression earlier, Expression later) {
            return of(w_.merged(fold, fold.combined, w_.parts(earlier), w_.parts(later)));
        });
    }

    Expression identity{}, merger{};

    [[nodiscard]] Expression of(Expressions parts) const {
        return w_.make(program::Type::of(type_), program::MakeState{std::move(parts)});
    }
    [[nodiscard]] Expression merged(Expression earlier, Expression later) const {
        return w_.let("merged", w_.merge(merger, earlier, later));
    }

private:
    static program::StateId type_of(WalkWriter& writer, const ir::Fold& fold) {
        program::State state;
        for (const ir::ValueId part : fold.identity)
            state.parts.push_back(writer.kernel.values[part].dtype);
        return writer.state(std::move(state));
    }

    WalkWriter& w_;
    program::StateId type_;
};

}  // namespace gk::plan::cuda::ragged
