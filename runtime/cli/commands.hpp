// What each command of the program does. A wrong command line throws std::invalid_argument.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "runtime/cli/progress.hpp"
#include "runtime/cli/timing.hpp"
#include "runtime/session/session.hpp"

namespace gk::cli {

enum ExitStatus : std::uint8_t {
    success = 0,
    script_error = 1,
    usage_error = 2,
    system_error = 3,
    interrupted = 130
};

struct Settings {
    std::string device = "auto";
    std::string math = "default";
    std::string load = "auto";
    std::string cache_directory;
    bool no_cache = false;
    bool stats = false;
    bool profile = false;
    bool line_info = false;

    std::string subject;  ///< the file, the expression or the action
    std::string definition;
    std::vector<std::string> rest;  ///< `name=value` pairs, or more files
    std::string output;
    std::string stage = "plan";
    std::string architecture = "sm_90";
    bool only_checks = false;
};

class Commands {
public:
    Commands(Settings settings, std::atomic<bool>& interrupt);

    int run();
    int eval();
    int call();
    int repl();
    int check();
    int format();
    int serve_editor();
    int emit();
    int bench();
    int build();
    int test();
    int devices();
    int cache();

    /// What --profile and --stats ask for.
    [[nodiscard]] std::string closing_report() const;

private:
    /// How a command takes arrays.
    enum class Arrays : std::uint8_t { files, types, either };

    [[nodiscard]] device::Options device_options() const;
    std::shared_ptr<device::Device> device();
    runtime::Session& session();
    [[nodiscard]] ir::MathMode math() const;
    /// The values that `name=value` gives: numbers, lists, arrays, element types or strings.
    std::vector<std::pair<std::string, runtime::Value>> arguments(Arrays arrays);
    void show_or_save(const runtime::Value& value);

    Settings settings_;
    std::atomic<bool>& interrupt_;
    std::shared_ptr<cache::ModuleCache> cache_;
    std::string prebuilt_;  ///< a folder from `gk build`, where that was named as the cache
    std::shared_ptr<device::Device> device_;
    Profile profile_;
    std::unique_ptr<runtime::Session> session_;
    Progress* progress_ = nullptr;  ///< while a script runs on a terminal
};

}  // namespace gk::cli
