"""An exchange that the ranks of an mpi4py communicator share. The library need not have MPI."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Iterator
from typing import Any

from .library import ArgumentError

SWAP_FN = ctypes.CFUNCTYPE(
    ctypes.c_int64, *[ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64] * 2, ctypes.c_void_p
)
TAG = 20531  # unlikely to be that of a message which the caller has under way


def swap_over(comm: Any) -> object:
    def words(address: int | None, size: int) -> memoryview:
        """MPI's counts have 32 bits, and go further in words than in bytes."""
        return memoryview((ctypes.c_int64 * (size // 8)).from_address(address or 0))

    def swap(
        to: int, out: int, out_bytes: int, source: int, into: int, in_bytes: int, _: object
    ) -> int:
        try:
            requests = [comm.Irecv(words(into, in_bytes), source, TAG)] if in_bytes else []
            requests += [comm.Isend(words(out, out_bytes), to, TAG)] if out_bytes else []
            for request in requests:
                request.Wait()
        except Exception:  # noqa: BLE001
            return 1
        return 0

    return SWAP_FN(swap)


@contextlib.contextmanager
def all_or_none(comm: Any) -> Iterator[None]:
    """Bad arguments on one rank raise on all, which would otherwise wait for it."""
    failure = None
    try:
        yield
    except Exception as error:
        failure = str(error)
        raise
    finally:
        failures = [] if comm is None else comm.allgather(failure)
    for rank, message in enumerate(failures):
        if message is not None:
            raise ArgumentError(f"rank {rank}: {message}")
