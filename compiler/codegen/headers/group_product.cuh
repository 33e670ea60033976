// A product of tiles by Hopper's `wgmma`, which a group of four warps starts and later awaits.
#include "tile.cuh"

// Names one instruction. It lists every sum, so the printer writes a `start_product` for each.
template <typename Half, int Columns, bool LeftAcross, bool RightAcross>
struct GroupProduct {
    using Element = Half;
    static constexpr int columns = Columns;
    static constexpr bool left_runs_across = LeftAcross;
    static constexpr bool right_runs_across = RightAcross;
};

#ifdef __CUDA_ARCH__

GK_INLINE void open_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
GK_INLINE void close_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int Pending>
GK_INLINE void finish_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// The tensor cores read shared memory by another path than threads do.
GK_INLINE void show_to_groups() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Keeps the compiler from moving a use of the register past this point.
GK_INLINE void pin(f32& sum) { asm volatile("" : "+f"(sum)::"memory"); }
GK_INLINE void pin(u32& pair) { asm volatile("" : "+r"(pair)::"memory"); }

#endif

template <int Count, typename T>
GK_INLINE void pin_all(T* registers) {
#pragma unroll
    for (int i = 0; i < Count; ++i) pin(registers[i]);
}

// Where the tile lies from that row or column and that term on, in units of 16 bytes.
template <typename Tile>
GK_INLINE u64 descriptor(Tile tile, u32 i, u32 k) {
    constexpr u32 to_next_panel = Tile::runs_across ? Tile::lines * Tile::panel_bytes / 16 : 1;
    constexpr u32 to_next_eight_lines = 8 * Tile::panel_bytes / 16;
    constexpr u32 width = Tile::panel_bytes == 128 ? 1 : Tile::panel_bytes == 64 ? 2 : 3;
    const u32 start = shared_address(tile.elements) % (1 << 18) / 16 + (to_next_panel << 16);
    return u64(to_next_eight_lines | width << 30) << 32 | start + Tile::offset(i, k) / 16;
}

// With `Starts`, what the sums held is left out.
template <int Threads, int Slabs, int Terms, bool Starts, typename Left, typename Right>
GK_INLINE void multiply_by_groups(f32* sums, Left left, Right right, u32 first) {
    using Half = typename Right::Element;
    constexpr GroupProduct<Half, Right::side, Left::runs_across, Right::runs_across> instruction{};
    constexpr int count = Slabs * Terms / 16;
    u32 pairs[count][4];
    if constexpr (!Left::is_shared) {
#pragma unroll
        for (int i = 0; i < count; ++i) {
            left.template round<Half>(i % Slabs, i / Slabs * 16, pairs[i]);
            pin_all<4>(pairs[i]);
        }
    }
    if constexpr (!Starts) pin_all<Slabs * Right::side / 2>(sums);
    open_products();
#pragma unroll
    for (int i = 0; i < count; ++i) {
        const u32 k = first + i / Slabs * 16;
        f32* const own = sums + i % Slabs * Right::side / 2;
        const bool adds = !Starts || i >= Slabs;
        if constexpr (Left::is_shared) {
            const u32 row = i % Slabs * (Threads / 2) + threadIdx.x / 128 * 64;
            start_product(instruction, own, descriptor(left, row, k), descriptor(right, 0, k),
                          adds);
        } else {
            start_product(instruction, own, pairs[i], descriptor(right, 0, k), adds);
        }
    }
    close_products();
}

// Waits until at most `Pending` of the latest products are still under way.
template <int Pending, int Count>
GK_INLINE void await_products(f32 (&sums)[Count]) {
    finish_products<Pending>();
    pin_all<Count>(sums);
}
