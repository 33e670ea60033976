// The numbers by which the CUDA strategies choose. Counts of threads and of lanes are powers of
// two.
//
// The defaults are the H100's. Each has an origin:
//   "Derived"  It follows from the hardware or from another number, as the comment says.
//   "Measured" Other values were timed on an H100 80GB HBM3, as the comment says.
//   "Chosen"   It is a choice that was in place when the workloads and the sweep were timed on an
//              H100 80GB HBM3. No timing of other values is on
//              record, so a better one may exist.
// "Shapes" are the rows of `gk_bench workloads` and `gk_bench sweep` that a group of numbers lays
// out. Time them before and after a change, and write what you measured beside the number.
#pragma once

#include "compiler/plan/device_limits.hpp"

namespace gk::plan::cuda {

struct Tuning {
    /// Shapes: all.
    struct Blocks {
        /// In an ordinary block. Chosen.
        int threads = 256;
        /// In a block that stages short rows or wide points, so that they fit in shared memory, and
        /// in one of all pairs. It is this fraction of the ordinary number. Chosen.
        int small_fraction = 2;
        /// A block that passes over a long row twice has this multiple of it. Chosen.
        int large_multiple = 2;
        /// The blocks for each multiprocessor that fill the device. Derived: four ordinary blocks
        /// are half of the 2,048 threads that one holds.
        int resident = 4;
        /// Where registers are limited, they are shared among this fraction of the threads that a
        /// multiprocessor holds. Derived: half of them get 64 registers each.
        int occupancy_fraction = 2;
        /// Work is small if it has points for at most this fraction of the largest block on each
        /// multiprocessor. Derived: that is one ordinary block.
        int small_work_fraction = 4;
        /// The distances within a tile are literals up to this. Derived: as bytes of `f64` they
        /// then fit the signed 24-bit offset of a load.
        int tile_literal = 1 << 20;
    } blocks;

    /// Shapes: the sweep's rows and columns of odd lengths, cumsum, and histogram.
    struct Memory {
        /// How far ahead the L2 cache is asked to fetch, for each multiprocessor. Chosen.
        int prefetched_bytes = 32 * 1024;
        /// Only arrays of more than this many such distances are prefetched. Chosen.
        int least_prefetched_distances = 2;
        /// A buffer is fetched widely if at most one element is skipped for this many that are
        /// read. Chosen.
        int points_a_gap = 8;
        /// The most elements of one buffer that a point of a traversal may have. Chosen.
        int bundle = 32;
        /// Staged buffers may take this share of shared memory, and leave the rest to the teams.
        /// Derived: two thirds of 48 KB hold an ordinary block's 32 points of `f32` a thread.
        int staged_numerator = 2;
        int staged_denominator = 3;
        /// So many staged buffers may have their padding on top of that share. Derived: one that
        /// is read and one that is written.
        int padded_buffers = 2;
    } memory;

    /// Shapes: saxpy, black_scholes, adam, bias_gelu, row_norm_narrow, and the sweep's `add`.
    struct Elementwise {
        /// A thread's body is unrolled up to about this size. Chosen, to bound the time to
        /// compile.
        int operations = 256;
        /// Each thread has loads of this many bytes in flight. Chosen: it is two vectors.
        int bytes_in_flight = 32;
        /// The same where it scatters. Chosen.
        int scattering_bytes_in_flight = 64;
        /// A run of points counts as loading at least this much. Chosen.
        int least_run_bytes = 8;
        /// A thread takes at least this many points. Chosen.
        int least_points = 4;
        /// Work of at least so many operations on at most so many bytes a point has too few loads
        /// in flight, and is prefetched. Chosen.
        int prefetching_operations = 12;
        int prefetching_bytes = 4;
        /// A thread of a staged layout takes points of about this many bytes, up to so many points.
        /// Chosen.
        int staged_bytes = 64;
        int staged_points = 4;
    } elementwise;

    /// A thread whose points share loads or index arithmetic may unroll this multiple of the usual
    /// limit on operations. Chosen. Shapes: tiles, staged layouts, scans, columns and all pairs.
    int shared_work_multiple = 2;

    /// Shapes: transpose_add, and the sweep's `add transposed` and `add transposed, odd`.
    struct Transposing {
        /// Narrower results are not worth a tile. Derived: that many `f32` fill a sector.
        int least_width = 8;
        /// The longest side of the square that a thread turns. Derived: a vector of `bf16`.
        int side = 8;
        /// Without vectors along the results, a thread takes so many vectors down, up to so many
        /// points, to keep its loads in flight. Chosen.
        int scalar_vectors = 2;
        int scalar_depth = 16;
        /// The most threads down a block, with vectors along the results and without. Chosen.
        int height = 16;
        int scalar_height = 4;
        /// A stencil's block is twice as tall from the first number of loads for each point on, and
        /// four times from the second. Measured, with 16, 32 and 64 threads down: sobel, with 2
        /// loads, takes 861, 1,085 and 1,459 us; laplacian, with 4, 1,929, 1,215 and 1,320; and
        /// filter_7x7, with 6, 567, 500 and 332.
        int taller_loads = 3;
        int tallest_loads = 5;
        /// Its runs along the results may be this multiple of those that are aligned. Measured:
        /// filter_7x7 takes 500 us, and 764 with 1.
        int run_multiple = 2;
        /// The fewest threads along a block. Chosen; only a GPU with tiny blocks comes to it.
        int least_threads_along = 4;
    } transposing;

    /// Shapes: sobel, and the sweep's middle axis of 5.
    struct Stencil {
        /// It takes this many loads from one buffer to make a stencil. Derived: a point and a
        /// neighbour on each side.
        int least_loads = 3;
        /// The same where rows are narrower than a block. Derived: it is a filter of 3 by 3, which
        /// without tiles takes 150 instructions a point. No timing is on record.
        int least_narrow_loads = 9;
        /// The rows that a thread takes. Chosen.
        int depth = 4;
        /// A thread's body is unrolled up to about this size, though its points then share much of
        /// that. It stores so many elements at most. Chosen, to bound registers and the time to
        /// compile.
        int operations = 4096;
        int stores = 64;
        /// With so many loads from one buffer, a body may be larger by `shared_work_multiple`.
        /// Derived: from 8 by 8 on, a thread would otherwise have one row, and share nothing down.
        int many_loads = 64;
        /// The fewest rows of an array that is worth tiles. Chosen: it is two threads' worth.
        int least_rows = 8;
        /// A row is cut into about this many blocks, to bound the share of the ragged one. Chosen.
        int blocks_a_row = 4;
        /// A thread of more than so many operations takes fewer rows, while the blocks fill
        /// the device fewer than so many times. Measured: the gradient of a wave of 1,024 by 1,024
        /// takes 259, 238 and 227 ms with 4, 2 and 1 rows. gradients_solver, which is light, takes
        /// 2,798 us with 4, and 3,204 with 1.
        int long_operations = 1024;
        int least_waves = 2;
    } stencil;

    /// Shapes: life, causal_conv and filter_7x7 at odd widths.
    struct Frames {
        /// A stencil reaches no farther past an edge. Derived: no window that is unrolled does.
        int widest_margin = 8;
        /// The frame has at most this fraction of the points. Measured: life of 301 columns takes
        /// 378 us so, 678 with a quarter and longer runs, and 477 with no frame.
        int thinness = 16;
        /// A frame is worth runs that are this many times as long. For twice, the work must have
        /// so many operations. Measured: laplacian, whose runs would double, takes 799 us with one
        /// and 745 without. On an H200, filter_7x7 takes 197 and 213.
        int least_gain = 4;
        int heavy_operations = 100;
    } frames;

    /// Shapes: turned.
    struct Gathering {
        /// The points of a thread, and the threads along a block. Measured on an H200: turned takes
        /// 296 us, and 317 of a transposed image, against 308 and 1,175 as one flat run.
        int points = 4;
        int width = 8;
        /// Derived: the blocks that overhang such a plane idle for at most a third of the time.
        int least_side = 128;
    } gathering;

    /// Shapes: softmax, layernorm and quantise_rows of transposed arrays.
    struct TurningRows {
        /// The neighbouring rows of a thread. Derived: that many `f32` fill a vector.
        int rows = 4;
        /// The fewest threads across a block, and in a team. Measured on an H200: softmax takes
        /// 724, 633 and 733 us with 2, 4 and 8 across, and layernorm 417, 467 and 578 with 4, 8
        /// and 16. Derived: such a team stores two sectors of each row.
        int width = 4;
        int least_team = 4;
        /// The bytes of the transposed operand that a thread keeps. Measured on an H200: softmax
        /// takes 633 us, and 739 with half as many.
        int kept_bytes = 128;
    } turning_rows;

    /// Shapes: histogram.
    struct Bins {
        /// With fewer points for each bin, merging the copies costs more than it saves. Chosen.
        int points_a_bin = 16;
        /// All counts of bins up to this share one compiled kernel. Chosen.
        int least_capacity = 1024;
        /// The points of a thread where frequent bins are cached. Measured: group_moments takes
        /// 1,377 us, and 1,512 with half as many.
        int cached_points = 8;
    } bins;

    /// Shapes: table_search.
    struct Tables {
        /// Derived: with its gaps, such a copy fits the 48 KB that every block may have.
        int bytes = 32 * 1024;
        /// All tables up to this fraction of that share one compiled kernel. Chosen.
        int least_fraction = 4;
        /// A block has at least so many points for each element that it copies. Derived: a search
        /// makes about ten lookups, which then outnumber the copies.
        int points_an_element = 1;
    } tables;

    /// Shapes: sparse_product, sparse_skewed and embedding_grad.
    struct Ragged {
        /// The steps that a thread walks in a tile of one column, and of several. Derived: an odd
        /// number avoids conflicts between banks, eight blocks of `f32` fit on a multiprocessor
        /// with room left for the L1 cache, and up to 16 terms in a row keep the bound of `sum`.
        int lone_steps = 9;
        int steps = 15;
        /// From this many columns on, neighbouring threads walk neighbouring columns. Derived: that
        /// leaves a thread at most 16 others' states to combine one by one.
        int wide_columns = 16;
        /// A block takes several tiles if there would be more blocks than so many times those that
        /// fill the device. Derived: the last wave then idles for at most an eighth of the time.
        int waves = 16;
        /// The threads for each column that join the parts of a group, and the parts that each has
        /// under way. Derived: most groups have two parts, and one of all 8,448 takes 264 rounds.
        int joining_threads = 4;
        int joining_unrolling = 8;
        /// With so many columns, a block of that many threads walks as one. A thread takes up to so
        /// many columns, whose states have up to so many bytes. Derived: a block then reads a row
        /// of 1,024 `f32` at a step, in two wide loads a thread.
        int abreast_threads = 128;
        int abreast_columns = 8;
        int abreast_state_bytes = 64;
        /// Such blocks on a multiprocessor, the times that they fill the device, and their least
        /// steps. Measured: embedding_grad takes 375, 395 and 434 us with 1, 2 and 4 waves.
        int abreast_blocks = 8;
        int abreast_waves = 1;
        int abreast_steps = 16;
    } ragged;

    /// Shapes: every reduction and scan.
    struct Folds {
        /// A thread's body is unrolled up to about this size. Chosen, to bound the time to
        /// compile.
        int operations = 768;
        /// A state is taken to grow by this factor. Derived: sums of `f32` get totals of `f64`.
        int state_growth = 2;
        /// One state for each thread may take this fraction of shared memory. Chosen.
        int state_fraction = 4;
        /// Up to so many operations and bytes of state, a thread is trusted to fit in its share of
        /// the registers. Chosen.
        int lean_operations = 40;
        int lean_state_bytes = 64;
        /// Rows are split only where each gets at least this many blocks. Derived: one is no split.
        int least_parts = 2;
        /// Each part of a split reduction makes at least this many steps. Chosen.
        int least_steps = 2;
        /// The loop over a row's ragged end is unrolled this much, unless the row is split.
        /// Chosen.
        int leftover_unrolling = 2;
    } folds;

    /// All are chosen. Shapes: the last sum of kde_grad, and the plans of `gk build`.
    struct SmallRows {
        /// Rows up to these lengths get one thread, and one warp.
        int for_a_thread = 16;
        int for_a_warp = 512;
        /// The fewest points for each thread of a lone row that is split.
        int points_a_thread = 4;
        /// Each point waits for its load, so a lone row is split once a thread would take this
        /// many. Derived: joining the parts takes about as long as that.
        int most_points_a_thread = 8;
    } small_rows;

    /// Shapes: sum, dot, argmax, stats, softmax, layernorm, monte_carlo, cumsum,
    /// column_sum_narrow, and the sweep's matrices along axis 1.
    struct Rows {
        /// A thread has loads of this many bytes in flight, within these bounds on its points.
        /// Chosen: it is four vectors.
        int bytes_in_flight = 64;
        int least_points = 4;
        int most_points = 64;
        /// Scalar loads need more in flight. Chosen: 32, and an eighth more, which lets a row of
        /// 2^k + 1 fill its team.
        int scalar_points = 36;
        /// The points that a thread keeps in registers between two passes. Chosen.
        int kept_points = 16;
        /// The most runs of a thread at each step along a long row. Chosen.
        int runs = 16;
        /// A team is made to cover a sector with each load, with up to this many threads. Derived:
        /// that many `f32` fill a sector.
        int sector_threads = 8;
        /// The most short rows that a thread takes. Chosen.
        int rows_a_thread = 4;
        /// Runs of fewer bytes than this are staged where rows are short and ragged. Chosen.
        int least_unstaged_run_bytes = 8;
        /// Rows are realigned if that makes their runs this many times as long, and they have a run
        /// for this fraction of a block's threads. Derived: each then loses a tenth at most to its
        /// ends.
        int realigning_gain = 2;
        int realigning_fraction = 2;
        /// The points of a thread in a staged layout, and in a reduction of single bytes. Chosen.
        int staged_points = 32;
        int staged_byte_points = 64;
        /// While they do not fit in shared memory, they shrink to this share. Chosen.
        int shrinking_numerator = 3;
        int shrinking_denominator = 4;
    } rows;

    /// A row that is too long for an ordinary block's registers. Shapes: softmax_wide, and the
    /// sweep's softmax along rows of 50,257.
    struct OnChip {
        /// The most points that a thread keeps. Derived: a cluster of eight large blocks then holds
        /// softmax_wide's 131,072.
        int points = 32;
        /// For them it may unroll this multiple of the usual limit on operations. Chosen.
        int work_multiple = 4;
    } on_chip;

    /// Rows that are too long to stay on the chip. Shapes: batch_norm.
    struct ReadAgain {
        /// For light work on neighbouring elements, a block has this multiple of the ordinary
        /// threads. Measured with 2 and 4: batch_norm takes 819 and 761 us. Heavy work and a
        /// transposed input lose a tenth with 4.
        int block_multiple = 4;
        /// Its threads take this multiple of their runs where those load too little. Measured:
        /// batch_norm of `bf16` takes 377 us, and 422 with 1.
        int run_multiple = 2;
        /// That is only for rows that give such blocks so many steps. Measured on norms and
        /// softmaxes: with fewer, they take 0.8 to 2.3 times the time of smaller blocks, and with
        /// more, 0.8 to 1.1.
        int least_steps = 3;
        /// A softmax is one launch for rows up to this multiple of those that stay on the chip.
        /// Measured against two launches: it takes 0.74 to 0.96 of their time up to 4, 0.82 to 1.01
        /// at 8, and 1.02 to 1.05 from 32.
        int cached_multiple = 4;
    } read_again;

    /// Rows whose pass also sums the columns. Shapes: rms_grad and layernorm_grad.
    struct Tallies {
        /// The most rows of a batch. Derived: their sum in `f32` then keeps the bound of `sum`.
        int most_rows = 32;
        /// The fewest. Derived: the tallies then add a sixth at most to the bytes of three arrays
        /// of halves.
        int least_rows = 8;
        /// The points of a thread, and the most bytes of their tallies. Derived: those take 32
        /// registers.
        int points = 16;
        int bytes = 128;
        /// Without vectors it may take this fraction more, which lets a row of 2^k + 1 fill its
        /// team. Measured on an H200: rms_grad of 8,193 columns takes 627 us, and 1,035 without.
        int spare_fraction = 8;
    } tallies;

    /// Sums over windows along a row. Shapes: fir_129.
    struct Windows {
        /// A thread takes so many neighbouring rows, and so many points of each at a step.
        /// Measured: fir_129 takes 520 us, 585 with 16 points, and 1,055 with 16 of each.
        int rows = 8;
        int points = 32;
        /// For them it may unroll this multiple of the usual limit on operations. Derived: the rows
        /// share their loads and addresses, which are most of a light point's.
        int work_multiple = 4;
        /// The ends of a padded row get launches of their own if it is this many windows long.
        /// Derived: they are then a quarter of it at most.
        int least_padded_length = 8;
    } windows;

    /// Shapes: heat_large, heat_small, and the other loops of the benchmark.
    struct SeveralPasses {
        /// Of a block, and the most that lie along the last axis of a plane and of a volume.
        /// Derived: a tile is then about square.
        int threads = 256;
        int plane_width = 32;
        int volume_width = 16;
        /// The most bytes of a thread's cells, with what stays the same for each, and the blocks on
        /// a multiprocessor. Measured on heat_large: 3,481 us, against 3,944 with half the cells,
        /// and 4,788 with those in one block of 512.
        int cell_bytes = 256;
        int resident_blocks = 2;
        /// The same for all the planes that a thread holds of a volume. Measured on wave: 6,483 us
        /// with three passes of 8 cells, 8,469 with two, 12,343 with 4 cells, and 7,444 in blocks 8
        /// threads wide.
        int volume_bytes = 320;
        /// A volume is cut along its first axis until its blocks fill the device so many times,
        /// while each stores this multiple of the planes that it starts with in vain. Chosen.
        int plane_waves = 2;
        int planes_a_lead = 2;
        /// A thread's body is unrolled up to about this size. Chosen, to bound the time to compile.
        int operations = 2048;
        int most_passes = 16;
        /// In instructions of one multiprocessor. Derived: a word through shared memory takes the
        /// time of four, and a launch of two microseconds.
        int exchange_cost = 4;
        int launch_cost = 450'000;
        /// Several passes must be thought to take at most this share of the time of single ones.
        double least_gain = 0.8;
    } several_passes;

    /// Shapes: cumsum, and the sweep's `cumsum` along rows of 50,257 and more.
    struct RowScans {
        /// Where few long rows are split, a thread takes points whose states make this many bytes,
        /// in up to so many runs of vectors or of scalars. Chosen.
        int state_bytes = 512;
        int runs = 16;
        int scalar_runs = 32;
        /// The same where it packs what a mask keeps. Measured: keep_positive takes 979, 809 and
        /// 839 us with 8, 16 and 32.
        int packing_runs = 16;
        /// A tile is large if it loads this many bytes for each thread of the largest block. That
        /// is 64 KB. Chosen.
        int large_tile_bytes = 64;
        /// Where a vector has fewer points than this, a thread takes two vectors side by side,
        /// which halves the scans among a warp's threads. Measured in `f64`: linear_scan takes
        /// 1,512 us against 2,065, and max_drawdown 1,174 against 2,146. Rows that are split lose:
        /// cumsum takes 1,791 against 1,568.
        int least_lanes = 4;
    } row_scans;

    /// How far a scan looks back. The first three are fractions of the largest block, so that a GPU
    /// with tiny blocks reaches every path with small arrays. All are chosen. Shapes: cumsum, and
    /// the sweep's `cumsum` of 64 rows or fewer and of long columns.
    struct LookBack {
        /// Small tiles come too fast to be looked at one by one, so spans of 8 publish together.
        int span_fraction = 128;
        /// One look takes in 32 large tiles, or 16 spans of small ones.
        int large_window_fraction = 32;
        int small_window_fraction = 64;
        /// The least span and the least window.
        int least = 2;
        /// The states of one look may take this fraction of shared memory.
        int memory_fraction = 8;
    } look_back;

    /// Shapes: column_sum, bias_gelu_grad, layernorm_grad, and the sweep's matrices along axis 0
    /// and middle axes.
    struct Columns {
        /// The states of a thread's neighbouring columns stay within this many bytes. Chosen.
        int state_bytes = 64;
        /// A block may have this share of the threads that were meant, where its width is no power
        /// of two. Chosen.
        int stretch_numerator = 3;
        int stretch_denominator = 2;
        /// A block that is wider than a warp is launched in this many waves. Measured on an H200:
        /// the sweep's sums take a tenth longer with 16.
        int wide_waves = 2;
    } columns;

    /// Shapes: those of `columns` but `cumsum`. Those with no origin are chosen.
    struct ColumnReductions {
        /// Work of at least so many operations and bytes a point is heavy. It needs the registers
        /// that loads in flight would take, and more warps to hide it, so a thread takes fewer
        /// columns and points. Shapes: bias_gelu_grad and layernorm_grad.
        int heavy_operations = 20;
        int heavy_bytes = 4;
        int heavy_lanes = 4;
        int heavy_points = 8;
        /// Without vectors, its blocks are one row high if so many fit in a row.
        int heavy_blocks_a_row = 3;
        /// If they store each point, they come in this multiple of the usual waves, so that those
        /// which store into one sector stay in step. Measured: bias_gelu_grad of 8,193 columns
        /// takes 1,731, 1,174 and 1,083 us with 1, 4 and 8.
        int heavy_wave_multiple = 8;
        /// The points of a thread at each step, and where each loads less than a word.
        int points = 32;
        int narrow_points = 64;
        /// The most rows of a thread at each step.
        int runs = 16;
        /// Scalar work of fewer operations than this is light, and may take more rows.
        int light_operations = 8;
        int light_runs = 32;
        /// The threads across a block that keeps its columns for a second pass.
        int kept_width = 16;
        /// Rows that start anywhere waste a part of a sector at each side of a block, so it is
        /// widened until about this many cover a row.
        int blocks_a_row = 16;
    } column_reductions;

    /// Shapes: the sweep's `cumsum` along axis 0 and middle axes. All are chosen.
    struct ColumnScans {
        /// The most neighbouring columns of a thread.
        int lanes = 4;
        /// Its points at each step, with vectors and without, in up to so many rows.
        int points = 64;
        int scalar_points = 32;
        int runs = 32;
        /// The threads across a block with vectors. Narrow blocks make many short chains to look
        /// back along. The second is for runs of less than a vector, where at least so many threads
        /// go across the array.
        int width = 8;
        int short_run_width = 16;
        int short_run_columns = 64;
        /// Without vectors a block is at least this wide, and is widened until about so many cover
        /// a row, or so many where each point loads less than a word.
        int scalar_width = 64;
        int blocks_a_row = 32;
        int narrow_blocks_a_row = 64;
        /// A block wider than this looks back at single tiles.
        int spanning_width = 128;
        /// An array whose rows load fewer bytes than this is staged.
        int staged_row_bytes = 64;
    } column_scans;

    /// All are chosen. Shapes: kde, kde_grad and kmeans_assign. No workload is a product of
    /// matrices, which is what takes rectangles.
    struct Pairs {
        /// The states of a thread's rows stay within this many bytes, and so many rows.
        int state_bytes = 256;
        int most_rows = 32;
        /// With one axis of rows, a thread takes up to so many, if that leaves so many blocks, and
        /// up to so many points at each step.
        int rows = 2;
        int least_blocks = 2;
        int points = 16;
        /// The points where operands are `f64` or each point divides, and where each step then
        /// rescales a sum of exponentials. Measured with 16, 8 and 4: best_overlap takes 334, 273
        /// and 227 us. In `f64`, kde_grad takes 5,465, 4,414 and 4,368, and sinkhorn_half 3,653,
        /// 3,591 and 4,147.
        int few_points = 4;
        int few_exponentials = 8;
        /// Two axes of at least this many rows make rectangles that are this many threads wide.
        int rectangle_width = 16;
        /// A thread's part of one is so many rows wide and deep, and takes so many points at each
        /// step. It is deeper where that still fills the device.
        int rectangle_lanes = 4;
        int rectangle_depth = 4;
        int deep_rectangle_depth = 8;
        int rectangle_points = 8;
        /// Rows are split until their blocks fill the device this many times.
        int waves = 8;
        int rectangle_waves = 4;
        /// Each part of a split row has at least this many points.
        int points_a_part = 128;
    } pairs;

    /// Shapes: training. No timing is on record.
    struct FewPairs {
        /// The terms of a thread at a step. Derived: the loads of two factors then take 32
        /// registers, and are all under way together.
        int points = 16;
        /// The most steps. Derived: each waits for its loads, and two take as long as a launch.
        int steps = 2;
        /// The most terms for each thread of a largest block on each multiprocessor. Derived: it
        /// then issues 512 loads for its warps, which takes less time than a launch.
        int terms_a_thread = 8;
    } few_pairs;

    /// Shapes: nearest_128, gaussian_64, and kmeans_assign at widths from 17 to 300.
    struct TiledPairs {
        /// Up to this many points, a nest is unrolled and a row's operand stays in registers.
        /// Measured: unrolled and tiled, 17 take 128 and 168 us, 31 take 224 and 229, and 32 take
        /// 228 and 218.
        int unrolled_points = 32;
        /// The threads of a team, and the neighbouring rows and points that each takes. Derived: a
        /// warp then reads its points' operands with one pass over shared memory's banks.
        int team = 8;
        int lanes = 4;
        /// A thread takes so many runs of points, if the nests' states for each pair have no more
        /// than so many bytes. Derived: those fill 64 registers, half of what a thread may have.
        int runs = 2;
        int pair_bytes = 8;
        /// With more bytes than these for a pair or for a row, registers would spill. Chosen.
        int most_pair_bytes = 32;
        int most_row_bytes = 64;
        /// On a multiprocessor, so that one computes while another fills its tiles. Chosen.
        int resident_blocks = 2;
        /// Rows are split until their blocks fill the device this many times, while each part has
        /// this many steps. Chosen.
        int waves = 8;
        int least_steps = 4;
    } tiled_pairs;

    /// Shapes: the workloads of the family `products`.
    struct Products {
        struct Tiling {
            int warps = 1;
            int slabs = 1;
            int columns = 16;
            int depth = 16;  ///< of a step
            int stages = 2;
            int resident_blocks = 1;
            bool has_one_step = false;

            [[nodiscard]] int rows() const { return warps * slabs * 16; }
            [[nodiscard]] int filled_stages() const { return has_one_step ? 1 : stages; }
        };

        /// Halves on Hopper. Derived: the widest instruction gives each thread 128 sums, half of
        /// its registers, and four stages then fill shared memory.
        Tiling wide_groups{.warps = 8, .columns = 256, .depth = 64, .stages = 4};
        /// Where the product is narrow or shallow, or wide blocks would leave more than this
        /// fraction of the multiprocessors idle. Derived: two such blocks fit on each, so one
        /// multiplies while the other loads or stores.
        Tiling groups{.warps = 8, .columns = 128, .depth = 64, .stages = 3, .resident_blocks = 2};
        /// Measured: with wide tiles, depths of 512 and 1,000 take 0.97 and 0.79 of the time.
        int least_wide_depth = 512;
        int wide_filling = 2;
        /// A wave of wide blocks is shorter by this fraction. Measured on an H200: matmul_bf16
        /// takes 197 us, and 220 in narrow ones. With 4,097 columns those save a wave: 299 and 261.
        int wide_gain_fraction = 8;
        /// Halves on other GPUs. Derived: 128 sums a thread, and stages that fit twice on each.
        Tiling warps{
            .warps = 4, .slabs = 2, .columns = 128, .depth = 32, .stages = 3, .resident_blocks = 2};
        /// `f32` and `f64`. Derived: the sums take 128 registers with their totals, and a line of a
        /// tile is 128 bytes.
        Tiling threads{
            .warps = 4, .slabs = 2, .columns = 64, .depth = 32, .stages = 3, .resident_blocks = 2};
        Tiling doubles{
            .warps = 4, .slabs = 2, .columns = 64, .depth = 16, .stages = 3, .resident_blocks = 2};

        /// The rows of the least tile. A plain product must fill more than half of them, and a
        /// folded one all. Derived: they are a warp's two slabs. The least columns are half of the
        /// narrowest instruction.
        int least_side = 32;
        int least_columns = 8;
        /// A misaligned factor is copied first if each element serves so many results, and one that
        /// is worked out if it serves so many. The copy may be this multiple of its largest source.
        /// Derived: a copy of halves takes as long as 500 uses do on an H100, and without one each
        /// use takes five times as long.
        int least_realigned_uses = 256;
        int least_stored_uses = 1024;
        int most_copy_growth = 2;
        /// Tiles shrink, to `least_side` at most, while their blocks would keep no more than this
        /// fraction of the multiprocessors busy. Derived: so small a product is in the L2 cache,
        /// and its time is that of one block. No timing is on record.
        int idling_fraction = 4;
        /// Of one kernel. Derived: each then has at least 16 columns.
        int most_products = 4;
        /// Axes join a side until it is this long. Derived: the last tile then wastes at most a
        /// fifth.
        int long_side = 512;
        /// Tiles of rows whose blocks run side by side. Derived: 128 wide blocks then make about a
        /// square.
        int band = 16;
        /// A part of a split sum has at least this many steps. Derived: as many as the most stages.
        int least_steps = 4;
        /// The same for a plain product of halves. Derived: storing a part's sums and reading them
        /// back takes as long as seven steps. No timing is on record.
        int least_half_steps = 16;
        /// A factor of up to so many bytes is copied by way of the L1 cache. Derived: that is what
        /// the tiles leave of it, and all blocks would wait for the same few lines of the L2 cache.
        int near_bytes = 16 * 1024;
        /// Where groups multiply tiles of up to so many columns, factors that pass through a
        /// thread's registers are loaded before a step's work, up to so many bytes. Measured on an
        /// H200, with rows of odd lengths: 64 columns take 223 us so and 371 not, and 200 take 279
        /// and 231.
        int early_columns = 64;
        int early_bytes = 192;
        /// The rounds of results whose loads are under way together. Chosen.
        int result_unrolling = 2;

        /// Derived from the bound of `sum`, 2e-7 (1 + log2 n): a run of r terms may lose r halves
        /// of a unit, and so may be this long in any sum, and that long in a long one.
        struct Accuracy {
            int short_run = 16;
            int long_run = 32;
            int long_sum = 1024;
            /// Tensor cores round each sum of 16 products towards zero. Derived: over this many
            /// terms that loses at most half a unit of an `f16`.
            int half_run = 1 << 16;
            /// By how much the exponent must rise before earlier sums are scaled down. Derived:
            /// only the last 17 such scalings can show in an `f32`.
            double leap = 1;
        } accuracy;

        /// The columns of these tilings are points.
        struct Folded {
            /// Halves on Hopper. Derived: as `wide_groups`, with the sums shared between a table
            /// and a second product.
            Tiling groups{.warps = 8, .columns = 128, .depth = 64, .stages = 3};
            /// With no more than so many features, or twice that, two blocks share a
            /// multiprocessor, and one takes exponentials while the other multiplies. Measured:
            /// attention takes 172 us, against 183 with half the points in twice the blocks and 197
            /// in paired groups.
            int few_features = 64;
            Tiling lean_groups{
                .warps = 4, .columns = 128, .depth = 64, .stages = 2, .resident_blocks = 2};
            /// Measured on an H200: attention of 80 and 128 takes 214 and 270 us, against 287 and
            /// 331 with 4 warps.
            Tiling paired_groups{
                .warps = 8, .columns = 64, .depth = 64, .stages = 2, .resident_blocks = 2};
            /// With two tables and a second product, as attention's gradient has. Derived: with 256
            /// features, each table then has 64 points, and all the sums take 192 registers.
            Tiling gradient_groups{.warps = 8, .columns = 256, .depth = 64, .stages = 3};
            /// With two second products. Measured on an H200: 635 us, against 721 with the above.
            Tiling paired_gradient_groups{
                .warps = 4, .columns = 256, .depth = 64, .stages = 3, .resident_blocks = 2};
            /// Halves on other GPUs, and wider types. Derived: a table takes 32 registers.
            Tiling warps{.warps = 4, .columns = 64, .depth = 64, .stages = 3, .resident_blocks = 2};
            Tiling threads{
                .warps = 4, .columns = 32, .depth = 32, .stages = 3, .resident_blocks = 2};
            /// Of halves, or half as many of wider types. Derived: their sums take 128 registers.
            int most_features = 256;
            /// Derived: 128 rows of so many halves leave room for two stages.
            int most_whole_depth = 256;
            /// Where groups multiply, fewer points a step make room for more. Measured: best_match
            /// of 257 takes 1,866 us so, and 3,153 in slices.
            int most_whole_group_depth = 384;
            /// Of a row's folds. Derived: a thread's two rows then take 64 registers.
            int most_row_bytes = 128;
            /// A split stores each feature's state, which pays only for this many parts. Chosen.
            int least_chained_parts = 4;
        } folded;
    } products;
};

/// Only the H100 has been measured, so every architecture has its numbers. To tune another, return
/// a Tuning that names the numbers that differ.
inline const Tuning& tuning_for(const DeviceLimits& /*limits*/) {
    static constexpr Tuning h100;
    return h100;
}

}  // namespace gk::plan::cuda
