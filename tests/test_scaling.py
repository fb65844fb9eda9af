"""In place, memory maps, and Dask."""

import tempfile
import time

import dask
import dask.array as da
import numpy as np
import psutil
import pytest
import zarr
from distributed import Client, LocalCluster

import brute
import gaugekit as gk
from brute import SPACE, close
from gaugekit_allorder import Equitable, all_order
from gaugekit_hierarchical import Hierarchical, ZeroSum, pairwise

WORKER = 10**9  # bytes


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("length", [3, 12])
def test_in_place_on_a_memory_map(tmp_path, order, length, rng):
    embedding = pairwise(gk.SequenceSpace(gk.PROTEIN, length))
    for gauge in (ZeroSum(), Equitable(), gk.PinnedGauge()):
        theta = np.memmap(
            tmp_path / "theta", float, "w+", shape=(embedding.n_features, 4), order=order
        )
        for view in (theta, theta[:, ::2], theta[:, 1]):
            theta[:] = rng.normal(size=theta.shape)
            projection = gauge.projection(embedding)
            expected = projection.fix(view)
            assert projection.fix(view, out=view) is view
            close(view, expected)


def test_out_may_overlap_and_is_never_half_written(embedding, rng):
    projection, room = Equitable().projection(embedding), rng.normal(size=embedding.n_features + 1)
    expected = projection.fix(room[:-1])
    close(projection.fix(room[:-1], out=room[1:]), expected)
    room[-1] = np.nan
    before = room.copy()
    with pytest.raises(gk.InvalidInputError, match="is nan"):
        projection.fix(room[1:], out=room[1:])
    close(room, before)
    with pytest.raises(gk.InvalidInputError, match="give a writable float64 array"):
        projection.fix(expected, out=expected.astype(np.float32))


@pytest.mark.parametrize("chunks", [(1, 1), (7, 2), (50, 5), (-1, 2)])
@pytest.mark.parametrize("name", ["all-order", "pairwise"])
def test_any_chunks_give_the_in_memory_result(name, chunks, rng):
    embedding = brute.EMBEDDINGS[name]
    theta = rng.normal(size=(embedding.n_features, 2)).astype(np.float32)
    for gauge in (Equitable(brute.random_p(SPACE, rng)), gk.PinnedGauge()):
        projection = gauge.projection(embedding)
        for array in (theta, theta[:, 0]):
            with dask.config.set({"array.chunk-size": "64B", "scheduler": "synchronous"}):
                lazy = projection.fix(da.from_array(array, chunks[: array.ndim]))
                assert (type(lazy), lazy.dtype) == (da.Array, np.float32)
                close(lazy.compute(), projection.fix(array), 1e-5)
    with pytest.raises(gk.InvalidInputError, match="has shape"):
        projection.fix(da.zeros(3))
    ones = da.ones(embedding.n_features)
    with pytest.raises(gk.InvalidInputError, match="compute_chunk_sizes"):
        projection.fix(ones[ones > 0])
    planning = dask.config.set({"array.query-planning": True})
    with planning, pytest.raises(gk.InvalidInputError, match="query-planning"):
        projection.fix(ones)


def cluster_case(kind, large):
    """An embedding, the batch's shape, and θ's chunks."""
    if kind == "batch":
        embedding = pairwise(gk.SequenceSpace(gk.PROTEIN, 55 if large else 20))
        return embedding, (1280 if large else 200,), (embedding.n_features, 4)
    alphabets = [gk.PROTEIN] * (5 if large else 3) + [gk.PROTEIN[:13]] * 2
    return all_order(gk.SequenceSpace.per_site(alphabets)), (), (2_000_000 if large else 40_000,)


def tasks_done(dask_worker):
    return dask_worker.state.executed_count


@pytest.mark.parametrize("large", [False, pytest.param(True, marks=pytest.mark.large)])
@pytest.mark.parametrize("lose_a_worker", [False, True])
@pytest.mark.parametrize("kind", ["batch", "vector"])
def test_two_workers_give_the_in_memory_result(kind, lose_a_worker, large, rng):
    embedding, batch, chunks = cluster_case(kind, large)
    theta = rng.random((embedding.n_features, *batch))
    assert not large or theta.nbytes > 3 * 2 * WORKER
    projection = Hierarchical(brute.random_p(embedding.space, rng)).projection(embedding)
    with tempfile.TemporaryDirectory() as folder:
        source, target = (
            zarr.create_array(
                f"{folder}/{name}", shape=theta.shape, chunks=chunks, dtype=float, compressors=None
            )
            for name in ("in", "out")
        )
        source[:] = theta
        fixed = projection.fix(da.from_zarr(source))
        options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": folder}
        with (
            LocalCluster(
                n_workers=2, threads_per_worker=1, memory_limit=WORKER, **options
            ) as cluster,
            Client(cluster) as client,
        ):
            pids = [worker.pid for worker in cluster.workers.values()]
            done = client.compute(da.store(fixed, target, lock=False, compute=False))
            if lose_a_worker:
                midway = fixed.npartitions * (0.5 if kind == "batch" else 5)
                while not done.done() and sum(client.run(tasks_done).values()) < midway:
                    time.sleep(0.01)
                assert not large or not done.done()
                psutil.Process(cluster.workers[0].pid).kill()
            done.result(timeout=1200)
            assert lose_a_worker or pids == [worker.pid for worker in cluster.workers.values()]
        projection.fix(theta, out=theta)
        theta -= target[:]
    assert max(theta.max(), -theta.min()) < 1e-10
