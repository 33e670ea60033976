// What a call gives: its arrays, and how they nest in tuples and records.
#include "runtime/api/handles.hpp"

namespace {

using gk::check::Description;

/// `next` counts the arrays that have their places.
gk_argument form_of(const Description& part, gk_results& results, std::size_t& next) {
    if (part.kind != Description::Kind::tuple)
        return {.kind = GK_ARRAY, .as = {.array = results.arrays[next++].get()}};
    std::vector<gk_argument> items;
    items.reserve(part.items.size());
    for (std::size_t i = 0; i < part.items.size(); ++i) {
        items.push_back(form_of(part.items[i], results, next));
        if (!part.names.empty()) items.back().name = part.names[i].c_str();
    }
    return {.kind = part.names.empty() ? GK_TUPLE : GK_RECORD,
            .as = {.items = results.items.emplace_back(std::move(items)).data()},
            .count = part.items.size()};
}

}  // namespace

void gk_results::nest(std::shared_ptr<const Description> whole) {
    description = std::move(whole);
    std::size_t next = 0;
    form = form_of(*description, *this, next);
}

size_t gk_results_count(const gk_results* results) { return results->arrays.size(); }
int gk_results_is_tuple(const gk_results* results) {
    return results->form.kind != GK_ARRAY ? 1 : 0;
}
gk_array* gk_results_get(const gk_results* results, size_t index) {
    return index < results->arrays.size() ? results->arrays[index].get() : nullptr;
}
const gk_argument* gk_results_form(const gk_results* results) { return &results->form; }
void gk_results_release(gk_results* results) { delete results; }
