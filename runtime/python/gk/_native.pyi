import enum
from collections.abc import Callable, Sequence
from typing import Any

version: str

class DType(enum.Enum):
    bool = 0
    i8 = 1
    i16 = 2
    i32 = 3
    i64 = 4
    u8 = 5
    u16 = 6
    u32 = 7
    u64 = 8
    f16 = 9
    bf16 = 10
    f32 = 11
    f64 = 12
    f8e4m3 = 13
    f8e5m2 = 14
    c64 = 15
    c128 = 16

class Array:
    dtype: DType
    shape: list[int]
    device: str
    address: int
    def to_capsule(self, stream: int, /) -> object: ...
    def read(self, dtype: DType, /) -> bytearray: ...

class Kernel:
    signature: str
    help: str
    parameters: list[str]
    def parameter_form(self, index: int, /) -> tuple[str, str, bool]: ...
    def names_read(self) -> list[str]: ...

class Module:
    definitions: list[str]
    sources: list[str]
    names: list[str]
    def kernel(self, name: str, /) -> Kernel: ...
    def run(
        self, print: Callable[[str], object], params: Sequence[str], allows_files: bool, /
    ) -> None: ...

_Resolver = Callable[[str], str | None]

class Context:
    device: str
    stream: int
    @staticmethod
    def open(
        device: str | None, nvrtc_dirs: str, main_thread: int, memory_limit: int, /
    ) -> Context: ...
    def stats(self) -> tuple[int, float, int, int, int]: ...
    def compile(self, source: str, name: str, /) -> Module: ...
    def compile_with_resolver(self, source: str, name: str, resolver: _Resolver, /) -> Module: ...
    def stand_in(self, dtype: DType, shape: Sequence[int], /) -> Array: ...
    def from_bytes(self, dtype: DType, shape: Sequence[int], elements: bytes, /) -> Array: ...
    def compile_file(self, path: str, /) -> Module: ...
    def compile_sources(self, sources: Sequence[str], names: Sequence[str], /) -> Module: ...
    def formula(
        self, source: str, parameters: Sequence[str], resolver: _Resolver | None, /
    ) -> Kernel: ...

_Positional = tuple[Any, ...]
_Named = dict[str, Any]

class Queue:
    def __init__(
        self,
        context: Context,
        stream: int,
        convert: Callable[[Any, bool], Any],
        allocate: Callable[[tuple[int, ...], tuple[int, ...], int], Any] | None,
        torch_tensor: type | None,
        holds_arguments: bool,
        /,
    ) -> None: ...
    def call(self, kernel: Kernel, args: _Positional, named: _Named, /) -> Any: ...
    def launch(
        self, kernel: Kernel, args: _Positional, named: _Named, outputs: _Positional, /
    ) -> None: ...
    def result_types(
        self, kernel: Kernel, args: _Positional, named: _Named, /
    ) -> list[tuple[str, tuple[int, ...] | None]]: ...
    def result_places(self, kernel: Kernel, args: _Positional, named: _Named, /) -> Any: ...
    def emit(
        self, kernel: Kernel, args: _Positional, named: _Named, wants_cuda: bool, /
    ) -> str: ...
    def reach(
        self,
        kernel: Kernel,
        args: _Positional,
        named: _Named,
        axes: Sequence[int],
        least: int,
        most: int | None,
        may_reduce: bool,
        result: int,
        /,
    ) -> tuple[int, bool, int, int, int, list[int]]: ...
    def outline(
        self, kernel: Kernel, args: _Positional, named: _Named, symbols: Sequence[int], /
    ) -> str: ...
    def stages(
        self, kernel: Kernel, args: _Positional, named: _Named, chunks: Sequence[int], /
    ) -> list[tuple[str, Kernel | None, Kernel | None]]: ...
    def synchronize(self) -> None: ...

class Session:
    def __init__(self, context: Context, /) -> None: ...
    def run(
        self,
        source: str,
        name: str,
        params: Sequence[str],
        print: Callable[[str], object],
        draw: Callable[[bytes], object],
        /,
    ) -> tuple[str | None, list[str]]: ...
    def set(self, queue: Queue, variables: _Named, /) -> None: ...
    def get(self, name: str, /) -> Any: ...
    def definitions(self) -> str: ...

class Shortcut:
    def __init__(self, queue: Queue, kernel: Kernel, is_current: Callable[[], bool], /) -> None: ...
    def call(self, args: _Positional, /) -> Any: ...

def register_xla_call(
    key: str,
    on_cpu: Queue,
    devices: Sequence[tuple[Context, Kernel]],
    args: _Positional,
    named: _Named,
    results: Sequence[tuple[DType, int]],
    is_elementwise: bool,
    /,
) -> None: ...
def xla_handler(is_for_gpu: bool, /) -> object: ...
