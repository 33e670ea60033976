// The command line: its grammar, and the exit status of each kind of failure.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "runtime/cli/commands.hpp"
#include "runtime/cli/manuals.hpp"
#include "runtime/cli/terminal.hpp"
#include "runtime/io/io.hpp"

namespace {

using namespace gk;
using cli::Commands;

/// A signal handler can reach nothing else.
std::atomic<bool> interrupt_requested = false;

/// The first Ctrl-C asks the work to stop. Some of a GPU's cannot, so the second exits.
void on_interrupt(int /*signal*/) {
    if (interrupt_requested.exchange(true)) _exit(cli::interrupted);
    alarm(1);
}

void on_alarm(int /*signal*/) {
    constexpr std::string_view text =
        "\ngk: the running kernel or compile cannot be stopped; Ctrl-C again exits\n";
    if (interrupt_requested) std::ignore = write(STDERR_FILENO, text.data(), text.size());
}

void handle_signals() {
    // Ctrl-C ends a wait for input. A write past the file size limit fails as on a full disk.
    struct sigaction without_restart{};
    without_restart.sa_handler = on_interrupt;
    if (sigaction(SIGINT, &without_restart, nullptr) != 0 ||
        std::signal(SIGALRM, on_alarm) == SIG_ERR || std::signal(SIGXFSZ, SIG_IGN) == SIG_ERR ||
        std::signal(SIGPIPE, SIG_DFL) == SIG_ERR)
        throw std::runtime_error("cannot handle signals");
}

class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", "gk " GK_VERSION);
        app_.footer("'gk FILE' is 'gk run FILE', and 'gk' alone starts the REPL.");
        app_.fallthrough()->require_subcommand(0, 1);
        add_options();
        add_commands();
    }

    /// Returns an exit status if there is nothing more to do.
    std::optional<int> parse(std::vector<std::string> words) {
        if (const auto command = command_word(words); command != words.end()) {
            if (*command != "eval") {
                imply_run(words, command);
            } else if (command + 1 != words.end()) {
                shield_expression(command[1]);
            }
        }
        std::ranges::reverse(words);
        try {
            app_.parse(words);
        } catch (const CLI::ParseError& error) {
            return app_.exit(error) == 0 ? cli::success : cli::usage_error;
        }
        if (!app_.got_subcommand("manual")) return std::nullopt;
        std::cout << cli::manual(settings.subject, app_);
        return cli::success;
    }

    cli::Settings settings;
    int (Commands::*command)() = &Commands::repl;

private:
    void add_options() {
        app_.add_option("--device", settings.device, "auto, cpu, cuda or cuda:N")
            ->envname("GK_DEVICE");
        app_.add_option("--math", settings.math, "how floats are worked on")
            ->envname("GK_MATH")
            ->check(CLI::IsMember({"default", "exact", "fast"}));
        app_.add_option("--cache-dir", settings.cache_directory,
                        "where compiled kernels are kept (GK_CACHE_DIR)");
        app_.add_flag("--no-cache", settings.no_cache, "keep compiled kernels in memory only");
        app_.add_option("--load", settings.load,
                        "hand the driver PTX even where a CUBIN would serve")
            ->envname("GK_LOAD")
            ->check(CLI::IsMember({"auto", "ptx"}));
        app_.add_flag("--stats", settings.stats,
                      "end standard error with a line of JSON: compiles, launches, memory");
        app_.add_flag(
            "--profile", settings.profile,
            "end with the time, launches and bytes of each source line, timed on the device");
        app_.add_flag("--line-info", settings.line_info,
                      "compile so that Nsight Compute shows the script's lines")
            ->envname("GK_LINE_INFO");
    }

    CLI::App* add(const std::string& name, const std::string& summary, const std::string& example,
                  int (Commands::*action)()) {
        return app_.add_subcommand(name, summary)
            ->footer("Example: " + example)
            ->callback([this, action] { command = action; });
    }

    void add_definition(CLI::App* parent, const std::string& values) {
        parent->add_option("file", settings.subject, "a script")->required();
        parent->add_option("name", settings.definition, "a kernel or fn")->required();
        parent->add_option("name=value", settings.rest, values);
    }

    void add_commands() {
        CLI::App* run =
            add("run", "Run a script", "gk run examples/mandelbrot.gk side=4096", &Commands::run);
        run->add_option("file", settings.subject, "the script, or - for standard input")
            ->required();
        run->add_option("name=value", settings.rest, "new values for its params");

        CLI::App* eval = add("eval", "Run statements, and print or save the last value",
                             "gk eval 'mean(x, axis=0)' x=data.npy", &Commands::eval);
        eval->add_option("expression", settings.subject)->required();
        eval->add_option("name=value", settings.rest, "numbers, or files to load");

        CLI::App* call = add("call", "Call one definition",
                             "gk call model.gk predict x=data.npy -o y.npy", &Commands::call);
        add_definition(call, "numbers, or files to load");
        for (CLI::App* parent : {eval, call})
            parent->add_option("-o,--output", settings.output, "save the result to this file");

        add("repl", "Read, run and print, entry by entry", "echo 'sum(arange(10))' | gk repl",
            &Commands::repl);
        add("check", "Report errors, and run nothing", "gk check examples/*.gk", &Commands::check)
            ->add_option("files", settings.rest)
            ->required();

        CLI::App* format = add("fmt", "Rewrite scripts in gk's one style",
                               "gk fmt --check examples", &Commands::format);
        format->add_option("paths", settings.rest, "scripts, folders, or - for standard input")
            ->required();
        format->add_flag("--check", settings.only_checks,
                         "change nothing, and list the scripts that would change");

        add("lsp", "Be an editor's language server, on standard input and output", "gk lsp",
            &Commands::serve_editor)
            ->add_flag("--stdio")
            ->description("changes nothing; some editors pass it");

        CLI::App* emit =
            add("emit", "Show a stage of compiling; needs no GPU",
                "gk emit model.gk softmax x='f32[4096,512]' --stage cuda", &Commands::emit);
        add_definition(emit, "numbers, or types such as f32[4096,512]");
        emit->add_option("--stage", settings.stage)
            ->check(CLI::IsMember({"ir", "fusion", "plan", "kernel", "cuda", "ptx", "cpu"}))
            ->capture_default_str();
        emit->add_option("--arch", settings.architecture)->capture_default_str();

        add_definition(add("bench", "Time one definition",
                           "gk bench model.gk softmax x='f32[4096,512]'", &Commands::bench),
                       "numbers, files, or types that are filled with random numbers");

        CLI::App* build = add(
            "build", "Compile ahead of time, for hosts without NVRTC; needs no GPU",
            "gk build model.gk -o kernels --arch sm_80,sm_90 x='f32[4096,512]'", &Commands::build);
        build
            ->add_option("files", settings.rest,
                         "scripts, and example arguments as name=value or definition.name=value")
            ->required();
        build->add_option("-o,--output", settings.output, "the folder")->required();
        build->add_option("--arch", settings.architecture, "with commas between them")
            ->capture_default_str();

        add("test", "Run .gk files, or all in folders, as tests", "gk test tests/cases",
            &Commands::test)
            ->add_option("paths", settings.rest)
            ->required();
        add("devices", "List the devices and compilers, or say what to install", "gk devices",
            &Commands::devices);
        add("cache", "Show or clear the module cache", "gk cache info", &Commands::cache)
            ->add_option("action", settings.subject)
            ->required()
            ->check(CLI::IsMember({"info", "clear"}));
        add("manual", "Print the man page, the library's reference, or completion for a shell",
            "source <(gk manual bash)", nullptr)
            ->add_option("kind", settings.subject)
            ->required()
            ->check(CLI::IsMember({"man", "library", "bash", "zsh"}));
    }

    using Word = std::vector<std::string>::iterator;

    /// The first word that is no option and no option's value.
    Word command_word(std::vector<std::string>& words) const {
        auto word = words.begin();
        for (; word != words.end() && word->starts_with('-') && *word != "-"; ++word) {
            const CLI::Option* option = app_.get_option_no_throw(*word);
            if (option != nullptr && option->get_expected_min() > 0 && word + 1 != words.end())
                ++word;
        }
        return word;
    }

    /// That word is a command, or else a script.
    void imply_run(std::vector<std::string>& words, Word word) const {
        std::vector<std::string> commands;
        for (const CLI::App* known : app_.get_subcommands({}))
            commands.push_back(known->get_name());
        if (std::ranges::count(commands, *word) > 0) return;
        if (*word != "-" && word->find_first_of("./") == std::string::npos &&
            access(word->c_str(), F_OK) != 0) {
            const auto near = dsl::nearest_name(*word, commands);
            throw std::invalid_argument("there is no command or file '" + *word + "'; " +
                                        (near ? "did you mean '" + *near + "'?" : "see gk --help"));
        }
        words.insert(word, "run");
    }

    /// In `gk eval '-sum(x)'`, the minus starts no option.
    static void shield_expression(std::string& word) {
        if (word.starts_with('-') && !word.starts_with("--") && word != "-o" && word != "-h")
            word.insert(word.begin(), ' ');
    }

    CLI::App app_{"gk: an array language, compiled to fused GPU kernels", "gk"};
};

int fail(std::string_view message, int status) {
    std::cerr << "gk: error: " << message << '\n';
    return status;
}

}  // namespace

int main(int count, char** words) {
    std::optional<Commands> commands;

    int status = cli::success;
    try {
        CommandLine line;
        if (const std::optional<int> early = line.parse({words + 1, words + count})) return *early;
        handle_signals();
        status = (commands.emplace(line.settings, interrupt_requested).*line.command)();
        if (!std::cout.flush()) status = fail("cannot write to standard output", cli::system_error);
    } catch (const dsl::ScriptError& error) {
        cli::report(error.diagnostic());
        status = cli::script_error;
    } catch (const io::Error& error) {
        status = fail(error.what(), cli::script_error);
    } catch (const Interrupted&) {
        status = cli::interrupted;
    } catch (const std::invalid_argument& error) {
        status = fail(error.what(), cli::usage_error);
    } catch (const std::bad_alloc&) {
        status = fail("the host is out of memory", cli::system_error);
    } catch (const std::exception& error) {
        status = interrupt_requested ? cli::interrupted : fail(error.what(), cli::system_error);
    }
    if (commands) std::cerr << commands->closing_report();
    return interrupt_requested ? cli::interrupted : status;
}
