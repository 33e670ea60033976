// Index arithmetic: a sum of kernel values, each times a size, and an offset.
#pragma once

#include <algorithm>
#include <vector>

#include "compiler/ir/kernel.hpp"
#include "compiler/ir/tracer.hpp"

namespace gk::ir {

struct Affine {
    using Term = std::pair<ValueId, Size>;  ///< a value and its factor

    Size offset;
    std::vector<Term> terms;  ///< by ascending value; no factor is the constant 0

    void add_term(ValueId value, Size factor) {
        auto place = std::ranges::lower_bound(terms, value, {}, &Term::first);
        if (place != terms.end() && place->first == value) {
            place->second = place->second + factor;
        } else {
            place = terms.emplace(place, value, factor);
        }
        if (place->second.is(0)) terms.erase(place);
    }

    Affine& operator+=(const Affine& other) {
        offset = offset + other.offset;
        for (const auto& [value, factor] : other.terms) add_term(value, factor);
        return *this;
    }
};

inline Affine operator+(Affine a, const Affine& b) {
    a += b;
    return a;
}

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
