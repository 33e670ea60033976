// The REPL: entries go to a Session, and lines that start with ':' are commands.
#pragma once

#include <atomic>
#include <future>
#include <map>
#include <memory>
#include <span>

#include "runtime/session/session.hpp"

namespace gk::cli {

class Repl {
public:
    using DeviceOpener = std::function<std::shared_ptr<device::Device>(const std::string& name)>;

    /// The device starts in the background.
    Repl(DeviceOpener open, const std::string& device, std::shared_ptr<cache::ModuleCache> cache,
         ir::MathMode math, std::atomic<bool>& interrupt);

    /// Reads standard input to its end. Returns false if that is no terminal and an entry failed.
    bool run();

    [[nodiscard]] std::unique_ptr<runtime::Session> release_session() {
        return std::move(session_);
    }

private:
    /// Waits for the device.
    runtime::Session& session();

    struct Command {
        std::string_view name;
        std::string_view argument;  ///< in brackets if it is optional
        std::string_view help;
        void (Repl::*run)(const std::string& argument);

        [[nodiscard]] std::string summary() const;
    };

    /// What `:edit` gave that did not work.
    struct Draft {
        std::string before;
        std::string text;
    };

    /// Returns false if the entry needs more lines, and `has_more`.
    bool handle(const std::string& entry, bool has_more);
    void execute(const std::string& entry);
    std::vector<std::string> completions(const std::string& line, const std::string& word);
    void start_session(std::shared_ptr<device::Device> device);

    // repl_commands.cpp
    static std::span<const Command> commands();
    static std::string type_of(const runtime::Value& value);
    static std::string suggestion(const std::string& name, const std::vector<std::string>& known);
    void run_command(const std::string& line);
    void list_variables(const std::string& argument);
    void forget(const std::string& names);
    void show_type(const std::string& expression);
    void time(const std::string& expression);
    void show_plan(const std::string& expression);
    void show_cuda(const std::string& expression);
    void show_ptx(const std::string& expression);
    void load(const std::string& path);
    void reload(const std::string& argument);
    void save(const std::string& path);
    void choose_device(const std::string& name);
    void choose_math(const std::string& mode);
    void reset(const std::string& argument);
    void quit(const std::string& argument);
    plan::DeviceLimits gpu_limits();

    // definitions.cpp
    static std::vector<std::string> topic_words();
    void help(const std::string& name);
    void list(const std::string& name);
    void edit(const std::string& name);

    DeviceOpener open_;
    std::shared_ptr<cache::ModuleCache> cache_;
    ir::MathMode math_;
    std::atomic<bool>& interrupt_;
    bool is_interactive_;
    std::shared_future<std::shared_ptr<device::Device>> device_;
    std::unique_ptr<runtime::Session> session_;
    std::optional<double> copy_rate_;
    std::vector<dsl::SourcePtr> worked_;  ///< the entries and loaded files, for :save
    std::map<std::string, Draft> drafts_;
    std::string loaded_path_;
    bool has_failed_ = false;
    bool is_over_ = false;
};

}  // namespace gk::cli
