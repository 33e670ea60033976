#include "compiler/plan/schedule/cuda/shared_loads.hpp"

#include <algorithm>
#include <map>

#include "compiler/ir/copier.hpp"
#include "compiler/plan/schedule/edges.hpp"
#include "compiler/plan/schedule/spread.hpp"

namespace gk::plan::cuda {

using namespace ir;

int most_loads_from_a_buffer(const Accesses& accesses) {
    std::map<BufferId, int> loads;
    int most = 0;
    for (const Access& access : accesses.all) {
        if (!access.is_store && accesses.varies_fully(access) && access.adjacent != 0)
            most = std::max(most, ++loads[access.buffer]);
    }
    return most;
}

int most_stencil_points(const Work& work) {
    const Tuning::Stencil& tuning = work.tuning.stencil;
    if (work.accesses.repeats()) return 1;
    const bool shares_most = most_loads_from_a_buffer(work.accesses) >= tuning.many_loads;
    const int operations = tuning.operations * (shares_most ? work.tuning.shared_work_multiple : 1);
    return floor_to_power(std::min(operations / work.accesses.operations,
                                   tuning.stores / std::ssize(work.kernel.sinks)));
}

int bytes_of_rectangle(const Work& work, std::size_t second, int depth, int lanes) {
    const int margin = work.tuning.frames.widest_margin;
    const Kernel inside =
        without_edges(work.kernel, {{second, margin}, {work.kernel.parallel.size() - 1, margin}},
                      work.target.tracer);
    KernelBuilder b(work.target.tracer, inside.index_type);
    const Index corner = Copier(b, inside).copy_axes();
    Spread rectangle;
    for (int i = 0; i < depth * lanes; ++i) {
        Index& point = rectangle.rows.emplace_back(Point{corner}).coordinates;
        point[second] = point[second] + i / lanes;
        point.back() = point.back() + i % lanes;
    }
    spread(b, inside, rectangle);
    return Accesses(b.kernel).loaded_bytes();
}

bool shares_loads(const Work& work, std::size_t second) {
    return most_loads_from_a_buffer(work.accesses) >= work.tuning.stencil.least_loads &&
           bytes_of_rectangle(work, second, 2, 2) < 4 * bytes_of_rectangle(work, second, 1, 1);
}

}  // namespace gk::plan::cuda
