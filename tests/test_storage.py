"""The native file."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import brute
import gaugekit as gk
import released
from brute import SPACE, close
from gaugekit_allorder import Equitable, Euclidean, Parametric
from gaugekit_example import KmerCounts, Mutagenized
from gaugekit_hierarchical import Empirical, Hierarchical, WildType, ZeroSum, additive, pairwise

CODES = SPACE.enumerate()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def survives(model, path):
    gk.save(model, path)
    again = gk.load(path)
    assert (again.theta.tobytes(), again.theta.dtype) == (model.theta.tobytes(), model.theta.dtype)
    assert (again.space, repr(again)) == (model.space, repr(model))
    codes = model.space.sample(9, rng=0)
    close(again.embedding.design(codes).toarray(), model.embedding.design(codes).toarray())
    if model.gauge is not None:
        close(*(gk.to_matrix(m.gauge.projection(m.embedding).P) for m in (again, model)), 1e-12)
    return again


def test_every_embedding_and_gauge_survives(embedding, path, rng):
    model, p = brute.random_model(embedding, rng, 2), brute.random_p(SPACE, rng)
    projection, lam = (
        ZeroSum().projection(embedding),
        dict(zip(SPACE.positions, [1, np.inf, 2, 3], strict=True)),
    )
    gauges = [ZeroSum(), WildType("A-ZC"), Hierarchical(p), Hierarchical(SPACE.region({54: "G"}))]
    gauges += [
        Euclidean(),
        Equitable(),
        Parametric(lam, p),
        Empirical(SPACE.decode(CODES), rng.random(24)),
    ]
    gauges += [gk.BasisGauge(gk.gauge_basis(projection)), gk.MetricGauge(projection.metric())]
    gauges += [gk.PinnedGauge(["constant"]), gk.ProductGauge([np.r_[0, row] for row in p])]
    gauges += [gk.ConstraintGauge(embedding.freedom_basis().T)]
    for gauge in gauges:
        survives(model.fix(gauge), path)
    for over in (p, gk.Library(SPACE, CODES)):
        survives(gk.order_component(model, 1, over), path)
    survives(gk.Model(embedding, model.theta.astype(np.float32)), path)


def test_custom_embeddings_survive(path, rng):
    matrix = gk.MatrixEmbedding(
        rng.normal(size=(2, 3)), sequences=["A", "NA"], names="abc", orders=[0, 1, 1]
    )
    assert survives(brute.random_model(matrix, rng), path).embedding.feature_name(2) == "c"
    survives(
        brute.random_model(
            gk.select(gk.concatenate(additive(SPACE), pairwise(SPACE)), [3, 40]), rng
        ),
        path,
    )


def test_a_plugin_is_stored_by_its_name_and_arguments(path, rng):
    space = gk.SequenceSpace("AC", 4)
    gk.registry.register_embedding("kmer-counts", KmerCounts, replace=True)
    gk.registry.register_gauge("mutagenized", Mutagenized, replace=True)
    survives(brute.random_model(KmerCounts(space, 3), rng), path)
    survives(brute.random_model(pairwise(space), rng).fix(Mutagenized("ACCA", 0.3)), path)
    gk.registry.unregister_embedding("kmer-counts")
    gk.registry.unregister_gauge("mutagenized")
    with pytest.raises(gk.PluginError, match="model.npz: There is no gauge named 'mutagenized'"):
        gk.load(path)


def test_what_cannot_be_stored_is_refused_and_nothing_is_written(path, rng):
    class Mine(ZeroSum):
        pass

    path.write_text("precious")
    for model in (
        gk.Model(gk.FunctionEmbedding(gk.SequenceSpace(gk.DNA, 40), np.sqrt), np.ones(40)),
        brute.random_model(additive(SPACE), rng).fix(Mine()),
    ):
        with pytest.raises(gk.InvalidInputError, match="cannot be stored"):
            gk.save(model, path)
    assert [file.read_text() for file in path.parent.iterdir()] == ["precious"]


def test_version_1_opens():
    model = gk.load(Path(__file__).parent / "stored/version-1.npz")
    assert model.space == gk.SequenceSpace.per_site(["BA", ["*", "del", "C"]], [39, "x"])
    assert (type(model.gauge), model.gauge.p[0].tolist()) == (Hierarchical, [0.25, 0.75])
    close(model.predict([["B", "*"], ["A", "del"]]), [10, 16])
    assert model.gauge.projection(model.embedding).contains(model.theta)


def test_every_kind_of_version_1_opens_whole(path):
    gk.registry.register_embedding("kmer-counts", KmerCounts, replace=True)
    gk.registry.register_gauge("mutagenized", Mutagenized, replace=True)
    for name, expected in released.models().items():
        model = gk.load(Path(__file__).parent / f"stored/version-1/{name}.npz")
        assert (repr(model), model.theta.dtype) == (repr(expected), expected.theta.dtype)
        assert model.to_frame().columns.equals(expected.to_frame().columns)
        assert model.to_frame().iloc[:, :2].equals(expected.to_frame().iloc[:, :2])
        close(model.theta, expected.theta)
        close(*(m.embedding.design(m.space.enumerate()).toarray() for m in (model, expected)))
        if expected.gauge is not None:
            close(*(gk.to_matrix(m.gauge.projection(m.embedding).P) for m in (model, expected)))
        survives(model, path)
    gk.registry.unregister_embedding("kmer-counts")
    gk.registry.unregister_gauge("mutagenized")


def newer(arrays):
    header = json.loads(arrays["header"].tobytes()) | {"version": 3}
    return {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (newer, "version is 3"),
        (lambda _: {"theta": np.array([print], object)}, "object array"),
        (lambda _: {"theta": np.zeros(3)}, "46 features"),
        (lambda arrays: {"array_3": arrays["array_3"] + 1}, "no hierarchy"),
        (lambda arrays: {"array_3": arrays["array_3"][::-1]}, "no hierarchy"),
    ],
)
def test_a_changed_file_is_refused(path, change, message, rng):
    gk.save(brute.random_model(pairwise(SPACE), rng), path)
    with np.load(path) as stored:
        arrays = dict(stored)
    np.savez(path, **arrays | change(arrays))
    with pytest.raises(gk.InvalidInputError, match=message):
        gk.load(path)


def test_a_claim_of_a_huge_array_is_refused_before_allocating(path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**13,)}
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("theta.npy", header.getvalue())
    with pytest.raises(gk.InvalidInputError, match="does not hold"):
        gk.load(path)
