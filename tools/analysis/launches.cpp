#include "tools/analysis/launches.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "compiler/driver/dry_run.hpp"
#include "compiler/plan/explain.hpp"

namespace gk::tools {
namespace {

/// What happens at one statement.
struct Events {
    std::set<int> ended;  ///< launches, by their numbers
    std::set<int> storing;
    std::uint64_t bytes = 0;
    std::set<std::string_view> types;
    std::set<std::string> details;

    [[nodiscard]] std::string label() const {
        const std::set<int>& launches = ended.empty() ? storing : ended;
        const bool is_one = launches.size() == 1;
        std::vector<std::string> deeds;
        if (!ended.empty()) deeds.emplace_back(is_one ? "ends" : "end");
        if (!storing.empty())
            deeds.push_back(fmt::format("{} {} of {}", is_one ? "stores" : "store",
                                        plan::in_units(bytes), fmt::join(types, " and ")));
        return fmt::format("{} {}",
                           is_one ? fmt::format("launch {}", *launches.begin())
                                  : fmt::format("{} launches", launches.size()),
                           fmt::join(deeds, ", "));
    }
};

/// The end of a statement, within the definition or the statement of the top level that owns it.
struct Place {
    const Statement* owner = nullptr;
    std::uint32_t offset = 0;
};

/// The sizes that a definition is planned for, as in "x: f32[4096, 3]".
std::string examples_of(const dsl::Definition& definition) {
    std::vector<std::string> arguments;
    for (const auto& [name, example] : driver::annotated_examples(definition, {})) {
        arguments.push_back(fmt::format(
            "{}: {}[{}]", name, name_of(example.description.dtype),
            fmt::join(std::span(example.slots[0].sizes).first(example.description.rank), ", ")));
    }
    return fmt::format("{}", fmt::join(arguments, ", "));
}

class HintFinder {
public:
    HintFinder(const Analysis& analysis, std::uint32_t begin, std::uint32_t end)
        : analysis_(analysis), outline_(analysis.outline()), begin_(begin), end_(end) {}

    void add(const driver::CheckedPart& part) {
        const std::optional<Place> own = place_of(part.span);
        if (!own || !part.arguments) return;
        // Each kernel shows one plan: its own if it has one, and else its first caller's.
        owners_ = {own->owner};
        for (const ir::Site& site : part.checked.program.sites) {
            const bool is_inlined = part.definition == nullptr && site.call != ir::no_site;
            if (const auto place = is_inlined ? place_of(site.span) : std::nullopt;
                place && !shown_.contains(place->owner))
                owners_.insert(place->owner);
        }
        shown_.insert(owners_.begin(), owners_.end());
        std::erase_if(owners_, [&](const Statement* owner) {
            return outline_.tokens[owner->first].begin > end_ ||
                   outline_.tokens[owner->end - 1].end() < begin_;
        });
        if (owners_.empty()) return;
        heading_ = part.definition != nullptr
                       ? "Planned for " + examples_of(*part.definition)
                       : fmt::format("Planned for line {}",
                                     analysis_.mending().to_original(part.span).line());
        add(driver::dry_run(driver::run_passes(part.checked.program), *part.arguments, {}));
    }

    [[nodiscard]] std::vector<LaunchHint> hints() const {
        std::vector<LaunchHint> all;
        for (const auto& [offset, events] : events_) {
            if (offset >= begin_ && offset <= end_)
                all.push_back(
                    {offset, events.label(), fmt::format("{}", fmt::join(events.details, "\n"))});
        }
        return all;
    }

private:
    /// Nothing within a fn, which works on single elements, or in another file.
    [[nodiscard]] std::optional<Place> place_of(const dsl::Span& mended) const {
        if (mended.source != analysis_.mending().mended()) return std::nullopt;
        const dsl::Span span = analysis_.mending().to_original(mended);
        const TokenId token = outline_.token_at(span.begin);
        const std::vector<const Statement*> around = outline_.statements_around(token);
        if (!span || around.empty()) return std::nullopt;
        const std::optional<TokenId> name = outline_.defined_name(around[0]->clauses[0]);
        if (name && outline_.tokens[*name - 1].is("fn")) return std::nullopt;
        const std::vector<Clause>& clauses = around.back()->clauses;
        const Clause& clause =
            *std::prev(std::ranges::upper_bound(clauses, token, {}, &Clause::first));
        return Place{around[0], outline_.tokens[clause.end - 1].end()};
    }

    /// Those of the site's statement and of the calls that led to it, one for each owner.
    std::vector<Events*> events_at(const ir::Sites& sites, ir::SiteId site) {
        std::vector<Events*> found;
        std::set<const Statement*> left = owners_;
        for (; site != ir::no_site; site = sites[site].call) {
            const std::optional<Place> place = place_of(sites[site].span);
            if (place && left.erase(place->owner) > 0) found.push_back(&events_[place->offset]);
        }
        return found;
    }

    void add(const driver::PlannedCall& planned) {
        int number = 0;
        for (const auto& [block, part] : planned.parts) {
            for (const plan::Step& step : part.plan.steps) {
                if (const auto* launch = std::get_if<plan::Launch>(&step))
                    add(*launch, ++number, part, planned.program.sites);
            }
        }
    }

    void add(const plan::Launch& launch, int number, const driver::PlannedCall::Part& part,
             const ir::Sites& sites) {
        // Sites are numbered as the checker comes to them.
        ir::SiteId last = ir::no_site;
        for (const ir::SiteId site : launch.sites) {
            if (site != ir::no_site && (last == ir::no_site || site > last)) last = site;
        }
        const auto [read, written] = traffic(launch, part.values);
        const std::string details = fmt::format(
            "launch {} reads {}, writes {}, and ends because {}. Its schedule is {}.", number,
            plan::in_units(read), plan::in_units(written), launch.reason, launch.layout);
        const auto noted = [&](ir::SiteId site) {
            std::vector<Events*> all = events_at(sites, site);
            for (Events* events : all) events->details.insert({heading_ + ".", details});
            return all;
        };
        for (Events* events : noted(last)) events->ended.insert(number);
        for (const plan::Argument& argument : launch.arguments) {
            if (argument.kind != plan::Argument::Kind::buffer || !argument.written) continue;
            const plan::Buffer& buffer = part.plan.buffers[argument.id];
            if (buffer.site == ir::no_site && buffer.kind != plan::Buffer::Kind::input) continue;
            // An array that is changed in place was made by an earlier statement.
            const bool is_made_here = std::ranges::count(launch.sites, buffer.site) > 0;
            for (Events* events : noted(is_made_here ? buffer.site : last)) {
                events->storing.insert(number);
                events->bytes +=
                    std::min(written, part.values[buffer.elements] * size_of(buffer.dtype));
                events->types.insert(name_of(buffer.dtype));
            }
        }
    }

    const Analysis& analysis_;
    const Outline& outline_;
    std::uint32_t begin_;
    std::uint32_t end_;
    std::set<const Statement*> shown_;
    std::map<std::uint32_t, Events> events_;
    // Of the part that is being added.
    std::set<const Statement*> owners_;
    std::string heading_;
};

}  // namespace

std::vector<LaunchHint> launch_hints(const Analysis& analysis, std::uint32_t begin,
                                     std::uint32_t end, const std::function<bool()>& should_stop) {
    HintFinder finder(analysis, begin, end);
    const Mending& mending = analysis.mending();
    analysis.inquire({.should_stop = should_stop,
                      .on_checked = [&](const driver::CheckedPart& part) { finder.add(part); },
                      .focus = {mending.mended(), mending.to_mended(begin).value_or(0),
                                mending.to_mended(end).value_or(mending.mended()->text().size())}});
    return finder.hints();
}

}  // namespace gk::tools
