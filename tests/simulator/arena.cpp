#include "tests/simulator/arena.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

namespace gk::simulator {
namespace {

constexpr std::size_t page = std::size_t{1} << SimulatorHooks::page_bits;
constexpr std::size_t arena_bytes = std::size_t{8} << 30;

std::size_t room_for(std::size_t bytes) { return std::bit_ceil(std::max(bytes, page)) + page; }

}  // namespace

Arena::Arena()
    : base_(static_cast<std::byte*>(mmap(nullptr, arena_bytes, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))),
      ends_(arena_bytes / page) {
    if (base_ == MAP_FAILED) throw std::bad_alloc();
}

Arena::~Arena() { munmap(base_, arena_bytes); }

void Arena::set_ends(std::size_t offset, std::size_t bytes, std::size_t end) {
    std::fill_n(&ends_[offset / page], (bytes + page - 1) / page, end);
}

std::byte* Arena::allocate(std::size_t bytes) {
    const std::size_t room = room_for(bytes);
    std::size_t offset = used_;
    if (const auto spare = spare_.find(room); spare != spare_.end()) {
        offset = spare_.extract(spare).mapped();
    } else if (room > arena_bytes - used_) {
        return nullptr;
    } else {
        used_ += room;
    }
    set_ends(offset, bytes, offset + bytes);
    std::memset(base_ + offset, 0x7b, bytes);
    live_bytes_ += sizes_[base_ + offset] = bytes;
    return base_ + offset;
}

bool Arena::free(const std::byte* memory) {
    const auto entry = sizes_.extract(memory);
    if (!entry) return false;
    live_bytes_ -= entry.mapped();
    set_ends(memory - base_, entry.mapped(), 0);
    spare_.emplace(room_for(entry.mapped()), memory - base_);
    return true;
}

bool Arena::holds(const void* memory, std::size_t bytes) const {
    const std::size_t offset =
        reinterpret_cast<std::size_t>(memory) - reinterpret_cast<std::size_t>(base_);
    return offset < arena_bytes && offset + bytes <= ends_[offset / page];
}

void Arena::describe(SimulatorHooks& hooks) const {
    hooks.arena = reinterpret_cast<unsigned long>(base_);
    hooks.arena_bytes = arena_bytes;
    hooks.ends = ends_.data();
}

}  // namespace gk::simulator
