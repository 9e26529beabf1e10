"""Assembles an engine from its cache, scheduler and executors."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cann_bench_pkg.cache.action_cache import ActionCache
from cann_bench_pkg.cache.build_history import BuildHistory
from cann_bench_pkg.cache.content_store import ContentStore
from cann_bench_pkg.engine.executors.local import LocalExecutor
from cann_bench_pkg.engine.listener import BuildListener
from cann_bench_pkg.engine.scheduler import Engine
from cann_bench_pkg.engine.task import Executor
from cann_bench_pkg.util.resources import get_default_job_count
lazy from cann_bench_pkg.engine.executors.dask import connect_to_cluster


@contextmanager
def open_engine(
    *,
    name: str = "",
    jobs: int | None = None,
    cache_dir: Path | None = None,
    cluster: str | None = None,
    keep_going: bool = False,
    listener: BuildListener | None = None,
) -> Iterator[Engine]:
    """Start an engine. Builds with the same `name` share their history of durations and keys."""
    listener = listener or BuildListener()
    with ExitStack() as stack:
        store = ContentStore(cache_dir, listener.log_message)
        scratch_directory = stack.enter_context(store.acquire_lease())
        action_cache = ActionCache(store)
        history = BuildHistory(store, name)
        stack.callback(action_cache.save_digests)
        stack.callback(history.save_updates)

        digest_cache = action_cache.digest_cache
        slot_count = jobs or get_default_job_count()
        local_executor = LocalExecutor(scratch_directory, digest_cache, slot_count)
        default_executor: Executor = local_executor
        if cluster:
            connection = connect_to_cluster(cluster, digest_cache, listener.log_message)
            default_executor = stack.enter_context(connection)

        engine = Engine(
            action_cache, history, local_executor, default_executor, listener, keep_going
        )
        stack.callback(engine.stop)
        yield engine
