"""The roughness of a 4 GB surface, on two Dask workers of 600 MB each."""

import sys

import dask
import dask.array as da
import gk
import gk.dask
from distributed import Client, LocalCluster

module = gk.compile("""
fn height(noise) { return sqrt(12) * (noise - 0.5) }
kernel roughness(noise) {
    h = height(noise)
    curvature = h[:-2, 1:-1] + h[2:, 1:-1] + h[1:-1, :-2] + h[1:-1, 2:] - 4 * h[1:-1, 1:-1]
    return mean(curvature), var(curvature)
}
""")

if __name__ == "__main__":
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 500_000
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit="600MB", dashboard_address=None
        ) as cluster,
        Client(cluster),
    ):
        noise = da.random.default_rng(1).random((rows, 2000), chunks=(2000, 2000), dtype="float32")
        mean, variance = dask.compute(*gk.dask.apply(module.roughness, noise))
    print(f"mean curvature {abs(mean):.1f} and variance {variance:.1f}; in theory 0 and 20")
