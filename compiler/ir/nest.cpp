#include "compiler/ir/nest.hpp"

#include <array>

namespace gk::ir {
namespace {

constexpr std::array members{&Fold::inputs, &Fold::identity, &Fold::earlier, &Fold::later,
                             &Fold::appended};

}  // namespace

NestParts::NestParts(const Value& nest)
    : count(nest.operands.at(0)), position(nest.operands.at(1)) {
    std::span<const ValueId> rest = std::span(nest.operands).subspan(2);
    const std::size_t parts = rest.size() / members.size();
    for (auto* member : {&inputs, &identity, &earlier, &later, &appended}) {
        *member = rest.first(parts);
        rest = rest.subspan(parts);
    }
}

Values add_nest(KernelBuilder& builder, ValueId count, ValueId position, const Fold& fold) {
    Values operands{count, position};
    for (const auto member : members)
        operands.insert(operands.end(), (fold.*member).begin(), (fold.*member).end());
    const ValueId nest = builder.add({ValueKind::nest, DType::boolean, std::move(operands)});
    Values state;
    for (const ValueId part : fold.identity)
        state.push_back(
            builder.add({ValueKind::result, builder.dtype(part), {nest}, state.size()}));
    return state;
}

}  // namespace gk::ir
