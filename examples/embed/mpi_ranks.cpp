// Estimates pi with a device for each rank: `mpirun -n 2 mpi_ranks cuda`, or `cpu`. Random numbers
// are a function of their position, so the answer is the same for any number of ranks.
#include <mpi.h>

#include <gk/gk.hpp>
#include <iostream>

constexpr const char* source = R"(
kernel hits(first, end) {
    i = arange(first, end)
    return sum(uniform_at(1, i) ** 2 + uniform_at(2, i) ** 2 < 1)
}
)";

/// A rank's place among those of its own machine picks its GPU.
std::string device_for(const std::string& kind) {
    MPI_Comm machine = MPI_COMM_NULL;
    int place = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &place);
    MPI_Comm_free(&machine);
    return kind == "cuda" ? "cuda:" + std::to_string(place) : kind;
}

// MPI's own errors end the program, so its statuses need no checks.
int main(int count, char** words) try {
    constexpr std::int64_t points = 1 << 24;
    int rank = 0;
    int ranks = 0;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    const gk::Context context({.device = device_for(count > 1 ? words[1] : "cuda")});
    const auto own = context.compile(source)
                         .kernel("hits")(points * rank / ranks, points * (rank + 1) / ranks)
                         .item<std::int64_t>();
    std::int64_t all = 0;
    MPI_Reduce(&own, &all, 1, MPI_INT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) std::cout << "pi is about " << 4 * static_cast<double>(all) / points << '\n';
    MPI_Finalize();
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
}
