#include "runtime/session/names_read.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/check/walk.hpp"

namespace gk::runtime {
namespace {

using Names = std::set<std::string>;

class Reader {
public:
    Reader(const check::Module& module, const dsl::Definition& definition) {
        for (std::string& name : module.names()) defined_.insert(std::move(name));
        for (const dsl::Parameter& parameter : definition.parameters) {
            parameters_.insert(parameter.name.text);
            if (!parameter.annotation) continue;
            defined_.insert(parameter.annotation->element.text);
            for (const dsl::Dimension& size : parameter.annotation->dimensions)
                defined_.insert(size.name);
        }
        follow(definition.body);
    }

    std::vector<std::string> found;

private:
    void read(const std::string& name) {
        const bool is_needed = parameters_.contains(name) ? !surely_assigned_.contains(name)
                                                          : !defined_.contains(name);
        if (is_needed && listed_.insert(name).second) found.push_back(name);
    }

    void read(const dsl::Expr& expression) {
        check::walk(expression, [&](const dsl::Expr& part) {
            if (const auto* name = std::get_if<dsl::Name>(&part.node)) read(name->text);
            // A parameter may hold an element type, but an array hides no function of its name.
            const auto* call = std::get_if<dsl::Call>(&part.node);
            if (call != nullptr && parameters_.contains(call->callee.text) &&
                !defined_.contains(call->callee.text))
                read(call->callee.text);
        });
    }

    void assign(const std::string& name) {
        surely_assigned_.insert(name);
        defined_.insert(name);
    }

    void assign(const dsl::Expr& target) {
        if (const auto* name = std::get_if<dsl::Name>(&target.node)) {
            assign(name->text);
        } else if (const auto* tuple = std::get_if<dsl::Tuple>(&target.node)) {
            for (const dsl::Expr& item : tuple->items) assign(item);
        } else {
            read(target);
        }
    }

    /// Follows a block that may not run, and gives what is surely assigned if it does.
    Names follow_aside(const dsl::Block& block, const dsl::Identifier* counter = nullptr) {
        Names before = surely_assigned_;
        if (counter != nullptr) assign(counter->text);
        follow(block);
        return std::exchange(surely_assigned_, std::move(before));
    }

    void follow(const dsl::If& choice) {
        std::vector<Names> paths;
        for (const dsl::Branch& branch : choice.branches) {
            read(branch.condition);
            paths.push_back(follow_aside(branch.body));
        }
        follow(choice.otherwise);
        for (const Names& path : paths)
            std::erase_if(surely_assigned_, [&](const auto& name) { return !path.contains(name); });
    }

    void follow(const dsl::Block& block) {
        for (const dsl::Stmt& statement : block) {
            if (const auto* shown = std::get_if<dsl::ExprStmt>(&statement.node)) {
                read(shown->value);
            } else if (const auto* returned = std::get_if<dsl::Return>(&statement.node)) {
                read(returned->value);
            } else if (const auto* assignment = std::get_if<dsl::Assign>(&statement.node)) {
                if (assignment->op) read(assignment->target);
                read(assignment->value);
                assign(assignment->target);
            } else if (const auto* choice = std::get_if<dsl::If>(&statement.node)) {
                follow(*choice);
            } else if (const auto* counted = std::get_if<dsl::For>(&statement.node)) {
                for (const dsl::ExprPtr* bound :
                     {&counted->items, &counted->start, &counted->stop, &counted->step}) {
                    if (*bound) read(**bound);
                }
                follow_aside(counted->body, &counted->counter);
            } else if (const auto* loop = std::get_if<dsl::While>(&statement.node)) {
                read(loop->condition);
                follow_aside(loop->body);
            }
        }
    }

    Names parameters_;
    Names defined_;  ///< by the module, or by any assignment so far
    Names surely_assigned_;
    Names listed_;
};

}  // namespace

std::vector<std::string> names_read(const check::Module& module,
                                    const dsl::Definition& definition) {
    return Reader(module, definition).found;
}

}  // namespace gk::runtime
