"""Where a study's folds run: in processes of this machine, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing.connection import Connection, Pipe
from threading import Thread
from typing import Any

from joblib import Parallel, cpu_count, delayed, parallel_config

from occipita.core.errors import UserError

MOST_JOBS = 8  # unless asked for more: each holds its own torch, and perhaps a share of one GPU
CONNECT_S = 20


def in_parallel(
    calls: Iterable[tuple[str, Callable[[], Any]]], count: int, report: Callable[[float], None]
) -> Iterator[tuple[str, Any]]:
    """Each call's key and answer, as it ends."""
    if not count:
        return
    report(0)
    parallel = Parallel(return_as="generator_unordered", batch_size=1, max_nbytes=None)
    for done, answer in enumerate(parallel(delayed(_keyed)(*call) for call in calls), 1):
        yield answer
        report(done / count)


def _keyed(key: str, call: Callable[[], Any]) -> tuple[str, Any]:
    return key, call()


@contextmanager
def workers(jobs: int | None, dask: str | None) -> Iterator[None]:
    """Choose where `in_parallel` runs. `dask` is a scheduler's address."""
    if dask is None:
        count = jobs or min(cpu_count(), MOST_JOBS)
        with parallel_config("loky", n_jobs=count, initializer=_watch, initargs=_pipe()[:1]):
            yield
        return
    try:
        from distributed import Client

        client = Client(dask, timeout=CONNECT_S)
    except ImportError as error:
        raise UserError('A cluster needs Dask: pip install ".[cluster]"') from error
    except (OSError, ValueError) as error:
        raise UserError(
            f"No Dask scheduler answers at {dask}. Check the address, such as tcp://host:8786."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_S)
        except TimeoutError as error:
            raise UserError(f"The cluster has no workers. Run `dask worker {dask}`.") from error
        with parallel_config(backend="dask", n_jobs=jobs or -1):
            yield


@cache
def _pipe() -> tuple[Connection, Connection]:
    """Never written to. Its reading end sees it close when this process ends, however it does."""
    return Pipe(duplex=False)


def _watch(parent: Connection) -> None:
    """In a worker: end with the parent. joblib's workers would outlive one that was killed."""

    def wait() -> None:
        with suppress(EOFError, OSError):
            parent.recv_bytes()
        os._exit(1)

    Thread(target=wait, daemon=True).start()
