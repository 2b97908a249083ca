"""One fit on several machines. Nothing listens on a port unless --coordinator is given."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from typer import Option

from ldavi.cli.options import option


@dataclass(frozen=True)
class Machines:
    """Every process runs the same command, and process 0 writes the results."""

    coordinator: Annotated[
        str | None, option("HOST:PORT", "Fit on several machines; process 0 listens here.")
    ] = None
    processes: Annotated[int | None, option("N", "How many processes take part.", min=1)] = None
    process_id: Annotated[int | None, option("N", "Which one this is, from 0.", min=0)] = None
    slurm: Annotated[bool, Option("--slurm", help="Take those two from Slurm.")] = False

    def __post_init__(self) -> None:
        place = self.processes, self.process_id
        if self.coordinator is None:
            if self.slurm or place != (None, None):
                raise ValueError("--processes, --process-id and --slurm need --coordinator")
        elif (
            not (port := re.fullmatch(r".+:(\d+)", self.coordinator))
            or not 0 < int(port[1]) < 65536
        ):
            raise ValueError(f"--coordinator takes HOST:PORT, not {self.coordinator!r}")
        elif self.slurm:
            self._check_slurm()
        elif self.processes is None or self.process_id is None:
            raise ValueError("--coordinator needs --processes and --process-id, or --slurm")
        elif self.process_id >= self.processes:
            raise ValueError(f"--process-id must be below --processes, not {self.process_id}")

    def _check_slurm(self) -> None:
        if "SLURM_PROCID" not in os.environ:
            raise ValueError("--slurm works only in a command that srun starts")

    def join(self) -> bool:
        """Wait for the other processes, and return whether this one writes the results."""
        if self.coordinator is None:
            return True
        import jax

        jax.distributed.initialize(
            self.coordinator,
            self.processes,
            self.process_id,
            cluster_detection_method="slurm" if self.slurm else "deactivate",
            coordinator_bind_address=self.coordinator,
        )
        return jax.process_index() == 0

    def agree(self, name: str, value: str) -> None:
        """Wait until all processes have got this far, and refuse if their `value`s differ."""
        if self.coordinator is not None:
            from zlib import crc32

            import numpy as np
            from jax.experimental.multihost_utils import process_allgather

            if len(set(process_allgather(np.uint32(crc32(value.encode()))).flat)) > 1:
                raise ValueError(f"the processes do not have the same {name}")

    @contextmanager
    def together(self) -> Iterator[None]:
        """The steps that processes share. Afterwards the others may end, and this one goes on.

        Meanwhile standard output goes to standard error, because JAX's transport prints there.
        """
        if self.coordinator is None:
            yield
            return
        import jax

        output = os.dup(1)
        os.dup2(2, 1)
        try:
            yield
        except jax.errors.JaxRuntimeError as error:
            raise OSError(f"a shared step failed; start every process again. {error}") from error
        finally:
            os.dup2(output, 1)
            os.close(output)
        jax.distributed.shutdown()
