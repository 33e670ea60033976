// Debian builds its static libraries for programs, so they reach the standard streams in a way that
// no shared library can. The linker's --wrap sends them to these copies.
#include <cstdio>

extern std::FILE* const real_stdin asm("__real_stdin");
extern std::FILE* const real_stdout asm("__real_stdout");
extern std::FILE* const real_stderr asm("__real_stderr");

[[gnu::visibility("hidden")]] extern std::FILE* const near_stdin asm("__wrap_stdin");
[[gnu::visibility("hidden")]] extern std::FILE* const near_stdout asm("__wrap_stdout");
[[gnu::visibility("hidden")]] extern std::FILE* const near_stderr asm("__wrap_stderr");

std::FILE* const near_stdin = real_stdin;
std::FILE* const near_stdout = real_stdout;
std::FILE* const near_stderr = real_stderr;
