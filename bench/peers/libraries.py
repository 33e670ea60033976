"""gk and its peers behind one interface. Each runs its array-level API with default settings."""

import contextlib
import importlib
import io
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import gk
from suites import Workload

Function = Callable[..., Any]


class Peer:
    library = "numpy"
    namespace = "numpy"
    compiles = False

    def __init__(self, device: str) -> None:
        self.device = device
        self.xp = importlib.import_module(self.namespace)

    def version_of(self, workload: Workload) -> Function | None:
        """The workload as a function of its arguments, if this peer has a version of it."""
        family = importlib.import_module(f"peers.{workload.family}")
        plain = getattr(family, workload.kernel, None)
        function = getattr(family, f"{workload.kernel}_{self.library}", plain)
        return function and partial(function, self)

    def prepare(self, function: Function, arguments: list[Any]) -> Function:
        """Does all the compiling that the first call would."""
        self.wait(function(*arguments))
        return function

    def take(self, array: gk.Array) -> Any:
        return self.xp.from_dlpack(array)

    def wait(self, result: Any) -> None:
        pass

    def free_memory(self) -> None:
        pass

    def cast(self, x: Any, dtype: str) -> Any:
        return x.astype(dtype)

    def array(self, numbers: list[float]) -> Any:
        return self.xp.asarray(numbers, dtype="float32")

    def count(self, n: int) -> Any:
        return self.xp.arange(n)

    def erf(self, x: Any) -> Any:
        return importlib.import_module("scipy.special").erf(x)

    def pad(self, x: Any) -> Any:
        return self.xp.pad(x, 1)

    def repeat(self, step: Function, state: tuple[Any, ...], times: int, *fixed: Any) -> Any:
        for _ in range(times):
            state = step(self, *state, *fixed)
        return state


class CuPy(Peer):
    """It has the basic workloads, fuses what it can of them, and takes f16 for bf16."""

    library = namespace = "cupy"
    compiles = True

    def version_of(self, workload: Workload) -> Function | None:
        function = super().version_of(workload) if workload.family == "basics" else None
        if function and workload.kernel in ("saxpy", "bias_gelu", "black_scholes", "adam"):
            fused: Function = self.xp.fuse(kernel_name=workload.kernel)(lambda *x: function(*x))
            return fused
        return function

    def prepare(self, function: Function, arguments: list[Any]) -> Function:
        """Its unfused work needs too much memory to run beside the other peers."""
        return function

    def take(self, array: gk.Array) -> Any:
        return super().take(gk.eval("f16(x)", x=array) if array.dtype == gk.DType.bf16 else array)

    def wait(self, result: Any) -> None:
        self.xp.cuda.Device().synchronize()

    def free_memory(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()

    def erf(self, x: Any) -> Any:
        return importlib.import_module("cupyx.scipy.special").erf(x)


class Torch(Peer):
    library = namespace = "torch"

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.functional = self.xp.nn.functional
        self.xp.backends.cudnn.allow_tf32 = False

    def wait(self, result: Any) -> None:
        if self.device != "cpu":
            self.xp.cuda.synchronize()

    def free_memory(self) -> None:
        self.xp.cuda.empty_cache()

    def cast(self, x: Any, dtype: str) -> Any:
        return x.to(getattr(self.xp, dtype))

    def array(self, numbers: list[float]) -> Any:
        return self.xp.tensor(numbers, dtype=self.xp.float32, device=self.device)

    def count(self, n: int) -> Any:
        return self.xp.arange(n, device=self.device)

    def erf(self, x: Any) -> Any:
        return x.erf()

    def pad(self, x: Any) -> Any:
        return self.functional.pad(x, (1, 1) * x.ndim)

    def compiled(self, step: Function) -> Function:
        return step

    def repeat(self, step: Function, state: tuple[Any, ...], times: int, *fixed: Any) -> Any:
        return super().repeat(self.compiled(step), state, times, *fixed)

    def vjp(self, function: Function, *arguments: Any) -> Any:
        return self.xp.func.vjp(function, *arguments)


class TorchCompile(Torch):
    """Of a loop, it compiles the step."""

    compiles = True
    # Sizes that depend on elements, and calls that it would only hand on to a library.
    left_to_eager = frozenset(
        [
            "keep_positive",
            "distinct",
            "sparse_product",
            "kmer_counts",
            "small_solves",
            "large_cholesky",
            "hadamard",
        ]
    )

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self.steps: dict[Function, Function] = {}

    def version_of(self, workload: Workload) -> Function | None:
        function = super().version_of(workload)
        if function is None or workload.kernel in self.left_to_eager:
            return None
        return function if workload.family in ("loops", "scripts") else self.compiled(function)

    def compiled(self, step: Function) -> Function:
        if step not in self.steps:
            # All functions would otherwise share one limit on compiles.
            self.xp._dynamo.config.recompile_limit = 1000
            self.steps[step] = self.xp.compile(step, dynamic=False)
        return self.steps[step]


class Jax(Peer):
    library = "jax"
    namespace = "jax.numpy"
    compiles = True
    # It takes minutes to compile these.
    unfinished = frozenset(["kde", "kde_grad", "n_body", "lennard_jones", "sinkhorn_half"])

    def __init__(self, device: str) -> None:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        os.environ.setdefault("JAX_PLATFORMS", device)
        super().__init__(device)
        self.jax = importlib.import_module("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.jax.config.update("jax_default_matmul_precision", "highest")

    def version_of(self, workload: Workload) -> Function | None:
        return None if workload.kernel in self.unfinished else super().version_of(workload)

    def prepare(self, function: Function, arguments: list[Any]) -> Function:
        numbers = [place for place, x in enumerate(arguments) if isinstance(x, int)]
        compiled = self.jax.jit(function, static_argnums=numbers).lower(*arguments).compile()
        return lambda *given: compiled(*(x for x in given if not isinstance(x, int)))

    def wait(self, result: Any) -> None:
        self.jax.block_until_ready(result)

    def erf(self, x: Any) -> Any:
        return self.jax.lax.erf(x)

    def repeat(self, step: Function, state: tuple[Any, ...], times: int, *fixed: Any) -> Any:
        return self.jax.lax.fori_loop(0, times, lambda _, now: step(self, *now, *fixed), state)

    def vjp(self, function: Function, *arguments: Any) -> Any:
        return self.jax.vjp(function, *arguments)


class Gk(Torch):
    """From Python, on PyTorch's tensors."""

    compiles = True

    def version_of(self, workload: Workload) -> Function | None:
        module = gk.compile_file(workload.source)
        if workload.family != "scripts":
            return module[workload.kernel]

        def run(n: int, steps: int) -> Any:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                gk.run(module, n=n, steps=steps)
            return self.xp.tensor(float(printed.getvalue()), device=self.device)

        return run


PEERS: dict[str, type[Peer]] = {
    "gk": Gk,
    "torch.compile": TorchCompile,
    "JAX": Jax,
    "CuPy": CuPy,
    "NumPy": Peer,
    "PyTorch": Torch,
}
