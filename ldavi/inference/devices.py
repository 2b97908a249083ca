"""Who does the local steps: threads on a CPU, or accelerators, in one process or several."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from ldavi.inference import batched, loop, programs
from ldavi.inference.programs import Program

# `keep_unused`, because word counts are donated only for their memory.
DRIVERS = {
    "loop": Program(loop.local_step, whole=True, donate_argnums=4, keep_unused=True),
    "batched": Program(batched.local_step, donate_argnums=4, keep_unused=True),
}
ENTRIES_PER_THREAD = 20_000  # with fewer, a thread costs more than it saves


def num_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def driver(device: Any) -> Program:
    """The local step that suits `device`."""
    return DRIVERS["loop" if programs.loops_on(device) else "batched"]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(num_cores(), "ldavi")


def in_parallel(function: Callable[..., Any], *columns: Iterable[Any]) -> list[Any]:
    """`map` on threads. XLA and numpy release the GIL, so no process is forked."""
    calls = list(zip(*columns, strict=True))
    rest = [_pool(os.getpid()).submit(function, *call) for call in calls[1:]]
    return [function(*call) for call in calls[:1]] + [future.result() for future in rest]


class Workers(NamedTuple):
    """This process's workers. Under `jax.distributed`, every process has the same number."""

    devices: tuple[Any, ...]
    """One for each worker. Threads share the CPU device."""
    process: int
    num_processes: int

    @classmethod
    def for_entries(cls, num_entries: int, *, alone: bool = False) -> "Workers":
        """As many as the work can use. With `alone`, one device of this process does it all."""
        devices = jax.local_devices()[: 1 if alone else None]
        place = (0, 1) if alone else (jax.process_index(), jax.process_count())
        workers = cls(tuple(devices), *place)
        if len(devices) > 1 or devices[0].platform != "cpu":
            return workers
        wanted = max(num_entries // (ENTRIES_PER_THREAD * workers.num_processes), 1)
        threads = workers.gather(np.array(min(num_cores(), wanted))).min()
        return workers._replace(devices=(devices[0],) * threads)

    @property
    def lead(self) -> Any:
        """Where global steps are taken. Every process takes the same ones."""
        return self.devices[0]

    @property
    def spread(self) -> bool:
        return self.num_processes > 1 or len(set(self.devices)) > 1

    @property
    def device_bytes(self) -> int | None:
        """The memory of an accelerator, if it tells. A CPU does not."""
        return (self.lead.memory_stats() or {}).get("bytes_limit")

    def gather(self, array: np.ndarray) -> np.ndarray:
        """Every process's `array`, stacked. It travels as bytes, since JAX would round float64."""
        if self.num_processes == 1:
            return array[None]
        raw = multihost_utils.process_allgather(np.frombuffer(array.tobytes(), np.uint8))
        return np.array(raw).view(array.dtype).reshape(-1, *array.shape)

    def collect(self, parts: Sequence[jax.Array]) -> tuple[jax.Array, ...]:
        """Tables on the lead device that sum to every worker's, in every process."""
        if not self.spread:
            return tuple(parts)
        by_device: dict[Any, jax.Array] = {}
        for device, part in zip(self.devices, parts, strict=True):
            by_device[device] = by_device[device] + part if device in by_device else part
        mesh = Mesh(np.array(jax.devices()), ("docs",))
        stacked = jax.make_array_from_single_device_arrays(
            (mesh.size, *parts[0].shape),
            NamedSharding(mesh, PartitionSpec("docs")),
            [part[None] for part in by_device.values()],
        )
        total = jax.jit(_sum, out_shardings=NamedSharding(mesh, PartitionSpec()))(stacked)
        return (next(s.data for s in total.addressable_shards if s.device == self.lead),)


def _sum(stacked: jax.Array) -> jax.Array:
    return stacked.sum(0)
