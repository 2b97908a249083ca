"""Compiling: in the background, once for each shape, with the XLA settings that loops need.

The settings and `as_one_function` are experimental hooks of XLA's CPU back end. They change speed
alone, and a program compiles without them.
"""

import gc
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any

import jax
import platformdirs

try:
    from jax.experimental import xla_metadata
except ImportError:
    xla_metadata = None  # type: ignore[assignment]

CPU_OPTIONS: dict[str, Any] = {
    # This pass turns a sum over topics into scalar additions, which doubles the cost of a pass.
    "xla_disable_hlo_passes": "tree_reduction_rewriter",
    # Level 2 is no faster to run, and level 3 unrolls the loops over topics instead of vectorising.
    "xla_backend_optimization_level": 1,
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_enable_fast_min_max": True,
}
WHOLE_OPTIONS = {
    # A whole function can neither hand large sums to a library nor share them among threads.
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_disable_hlo_passes": CPU_OPTIONS["xla_disable_hlo_passes"]
    + ",cpu-parallel-task-assigner"
    # These only add to the time of compiling.
    + ",while-loop-invariant-code-motion,small-while-loop-hoisting,reshape-mover",
}
MAX_KEPT = 64  # compiled shapes of each program

_compiler = ThreadPoolExecutor(2, "ldavi-compile")
_tracing = threading.Lock()  # numpyro keeps one stack of handlers for all threads
_first_process = cache(os.getpid)


class Program:
    """A jitted function that can start compiling before its first call.

    `static` keyword arguments are bound before tracing; the rest are arrays or trees of them.
    `whole` says that it calls `as_one_function`, and `options` go to `jax.jit`.
    """

    def __init__(self, function: Callable[..., Any], whole: bool = False, **options: Any) -> None:
        self._function, self._whole, self._options = function, whole, options
        self._compiled: dict[Any, Future[Any]] = {}

    def prepare(self, device: Any, *args: Any, **static: Any) -> Future[Any]:
        """Start compiling for arguments of these shapes and types on `device`.

        Tracing holds the GIL, so the caller does it, and only XLA's work goes to another thread.
        """
        if _first_process() != os.getpid():  # JAX's threads are gone, and it would wait for ever
            raise RuntimeError('JAX cannot run in a forked process: start processes by "spawn"')
        leaves, tree = jax.tree.flatten(args)
        types = tuple((leaf.shape, leaf.dtype) for leaf in leaves)
        key = device, tree, types, *static.items()
        if (known := self._compiled.get(key)) is not None:  # without waiting for others' tracing
            return known
        with _tracing:
            if key not in self._compiled:
                with _collector_paused():
                    lowered = self._lower(device, tree, types, static)
                self._compiled[key] = _compiler.submit(self._compile, device, lowered)
                if len(self._compiled) > MAX_KEPT:
                    del self._compiled[next(iter(self._compiled))]
            return self._compiled[key]

    def __call__(self, device: Any, *args: Any, **static: Any) -> Any:
        return self.prepare(device, *args, **static).result()(*args)

    def _lower(self, device: Any, tree: Any, types: Any, static: dict[str, Any]) -> Any:
        sharding = jax.sharding.make_single_device_sharding(device)
        args = tree.unflatten(jax.ShapeDtypeStruct(*each, sharding=sharding) for each in types)
        # The caller's own code may have stricter rules.
        with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
            return jax.jit(partial(self._function, **static), **self._options).lower(*args)

    def _compile(self, device: Any, lowered: Any) -> Any:
        if device.platform == "cpu":
            with suppress(jax.errors.JaxRuntimeError):  # raised for an option that XLA has dropped
                return lowered.compile(CPU_OPTIONS | (WHOLE_OPTIONS if self._whole else {}))
        return lowered.compile()


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Tracing makes enough objects to set off a full collection, which outlasts the tracing."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def loops_on(device: Any) -> bool:
    """Whether work goes row by row in a compiled loop (a CPU) or on whole arrays at once."""
    return device.platform == "cpu"


def as_one_function(function: Callable[[], Any]) -> Any:
    """Call `function`, and have XLA emit it whole instead of dispatching each of its operations.

    Every array that it closes over must reach its result, or jax 0.10 aborts while compiling.
    """
    result = jax.jit(function)()
    if not hasattr(xla_metadata, "set_xla_metadata"):
        return result
    return xla_metadata.set_xla_metadata(result, xla_cpu_small_call="true", inlineable="false")


def enable_compile_cache() -> None:
    """Keep compiled programs in the user's cache folder, unless JAX has been given another."""
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("ldavi"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
