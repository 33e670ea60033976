// Index arithmetic: a sum of kernel values, each times a size, and an offset.
#pragma once

#include <map>

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/tracer.hpp"

namespace gk::ir {

struct Affine {
    Size offset;
    std::map<ValueId, Size> terms;  ///< no factor is the constant 0

    Affine& operator+=(const Affine& other) {
        offset = offset + other.offset;
        for (const auto& [term, factor] : other.terms) {
            const auto [entry, is_new] = terms.emplace(term, factor);
            if (!is_new) entry->second = entry->second + factor;
            if (entry->second.is(0)) terms.erase(entry);
        }
        return *this;
    }
};

inline Affine operator+(Affine a, const Affine& b) { return a += b; }

inline Affine operator+(Affine a, SizeOperand b) {
    a.offset = a.offset + b;
    return a;
}

inline Affine operator*(Affine a, SizeOperand b) {
    a.offset = a.offset * b;
    for (auto& term : a.terms) term.second = term.second * b;
    std::erase_if(a.terms, [](const auto& term) { return term.second.is(0); });
    return a;
}

inline Affine operator-(const Affine& a, const Affine& b) { return a + b * -1; }

/// One coordinate for each axis of an array or a domain.
using Index = std::vector<Affine>;

}  // namespace gk::ir
