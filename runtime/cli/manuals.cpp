#include "runtime/cli/manuals.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/check/module.hpp"
#include "stdlib/stdlib.hpp"

namespace gk::cli {
namespace {

std::string roff(const std::string& text) {
    std::string escaped = "\\&";
    for (const char letter : text)
        escaped += letter == '-' ? "\\-" : letter == '\'' ? "\\(aq" : std::string(1, letter);
    return escaped;
}

std::string options_in_roff(const CLI::App& app) {
    std::string text;
    for (const CLI::Option* option : app.get_options()) {
        if (option != app.get_help_ptr())
            text += fmt::format(".TP\n.B {}\n{}\n",
                                roff(option->get_name(option->get_positional(), true)),
                                roff(option->get_description()));
    }
    return text;
}

std::string man_page(const CLI::App& app) {
    std::string text = fmt::format(
        ".TH GK 1\n.SH NAME\ngk \\- {}\n.SH SYNOPSIS\n.B gk\n[options] [command] [arguments]\n.SH "
        "DESCRIPTION\n{}\n.SH OPTIONS\n{}.SH COMMANDS\n",
        roff(app.get_description().substr(4)), roff(app.get_footer()), options_in_roff(app));
    for (const CLI::App* command : app.get_subcommands({}))
        text += fmt::format(".SS {}\n{}.\n{}.PP\n{}\n", command->get_name(),
                            roff(command->get_description()), options_in_roff(*command),
                            roff(command->get_footer()));
    return text +
           ".SH EXIT STATUS\n0 success; 1 an error in the script or its data; 2 a wrong command "
           "line; 3 the device, the toolchain or gk failed; 130 interrupted.\n";
}

std::string completion(const CLI::App& app, bool is_zsh) {
    std::vector<std::string> commands;
    std::set<std::string> options;
    std::vector<const CLI::App*> all = app.get_subcommands({});
    for (const CLI::App* command : all) commands.push_back(command->get_name());
    all.push_back(&app);
    for (const CLI::App* command : all) {
        for (const CLI::Option* option : command->get_options()) {
            for (const std::string& name : option->get_lnames()) options.insert("--" + name);
        }
    }
    const std::string choices = fmt::format(R"(    case $previous in
        --device) choices="auto cpu cuda" ;;
        --math) choices="default exact fast" ;;
        --load) choices="auto ptx" ;;
        --stage) choices="ir plan kernel cuda ptx cpu" ;;
        cache) choices="info clear" ;;
        manual) choices="man library bash zsh" ;;
        gk | */gk) choices="{}" ;;
    esac
    [[ $current != -* ]] || choices="{}"
)",
                                            fmt::join(commands, " "), fmt::join(options, " "));
    if (is_zsh)
        return "#compdef gk\n    local previous=$words[CURRENT-1] current=$words[CURRENT] "
               "choices\n" +
               choices + "    compadd -- ${=choices} || _files\n";
    return "_gk() {\n    local previous=$3 current=$2 choices=\n" + choices +
           "    COMPREPLY=($(compgen -W \"$choices\" -- \"$current\"))\n}\ncomplete -o default -F "
           "_gk gk\n";
}

std::string library_reference() {
    const check::Module module;
    const auto entry = [&](std::string_view name) {
        check::Help help = *module.help(name);
        std::ranges::replace(help.text, '\n', ' ');
        return fmt::format("- `{}`: {}\n", help.signature, help.text);
    };
    std::string text =
        "# The library\n\nEvery function that needs no import, as `gk manual library` prints it. "
        "`:help NAME` shows one in the\nREPL. A fn applies to each element, and a "
        "kernel works on whole arrays. Your own fns may call both.\n\n## Built in\n\n";
    for (const std::string& name : module.names()) {
        if (module.find(name) == nullptr && module.help(name)) text += entry(name);
    }
    const stdlib::File* file = nullptr;
    for (const std::string_view name : stdlib::public_names()) {
        const stdlib::File* const last = std::exchange(file, stdlib::find(name)->file);
        if (file != last) text += fmt::format("\n## [{0}](../stdlib/{0})\n\n", file->name);
        text += entry(name);
    }
    return text;
}

}  // namespace

std::string manual(const std::string& kind, const CLI::App& app) {
    if (kind == "library") return library_reference();
    return kind == "man" ? man_page(app) : completion(app, kind == "zsh");
}

}  // namespace gk::cli
