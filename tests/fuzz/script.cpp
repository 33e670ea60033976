// Scripts, through the parser, the checker and the inference of shapes.
#include <cstdint>
#include <cstdlib>
#include <string>

#include "compiler/driver/check_script.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    using namespace gk;
    const std::string text(data, size);
    if (text.find("import") != std::string::npos) return -1;
    for (const dsl::Diagnostic& error :
         driver::check_script(dsl::make_source("fuzz.gk", text), {})) {
        if (error.message.empty()) std::abort();
    }
    return 0;
}
