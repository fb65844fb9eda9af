"""Published values for GB1 and the Shine-Dalgarno landscape."""

import numpy as np
import pandas as pd
import pytest

import gaugekit as gk
from brute import close
from gaugekit_allorder import from_landscape
from gaugekit_hierarchical import Hierarchical, ZeroSum, pairwise


@pytest.fixture(scope="module")
def gb1():
    return gk.datasets.gb1()


@pytest.fixture(scope="module")
def fitted(gb1):
    return gk.fit(pairwise(gb1.space), gb1.sequences, gb1.y, gauge=ZeroSum(), beta=0)


def pattern_of(row):
    cells = [(row.position_1, row.character_1), (row.position_2, row.character_2)]
    return {int(position): character for position, character in cells[: row.order]}


@pytest.fixture(scope="module")
def published(gb1, reference):
    embedding = pairwise(gb1.space)
    rows = pd.read_csv(reference / "gb1_published_pairwise.csv").itertuples()
    values = {tuple(pattern_of(row).items()): row.value for row in rows}
    return gk.Model(embedding, [values[tuple(embedding.pattern(i).items())] for i in range(2481)])


def rounds_to(actual, printed, digits):
    np.testing.assert_allclose(actual, printed, rtol=0, atol=0.5 * 10**-digits)


def test_the_shipped_counts_are_the_published_ones(gb1, reference):
    table = pd.read_csv(reference / "gb1_wu2016_counts.csv", index_col=0, keep_default_na=False)
    y = np.log((table["Count selected"] + 1) / (table["Count input"] + 1))
    assert len(table) == len(gb1.sequences) == 149_361
    close(gb1.y, (y - y["VDGV"])[gb1.sequences])


def test_the_published_gb1_model_in_the_zero_sum_gauge(published):
    model, wild = published.fix(ZeroSum()), [(39, "V"), (40, "D"), (41, "G"), (54, "V")]
    rounds_to(model.coefficient({}), -4.68, 2)
    rounds_to([model.coefficient(dict([one])) for one in wild], [0.34, 0.04, 1.90, 0.10], 2)
    pairs = [model.coefficient(dict([a, b])) for i, a in enumerate(wild) for b in wild[i + 1 :]]
    rounds_to(pairs, [0.36, 0.85, 0.32, -0.53, -0.11, 1.27], 2)


@pytest.mark.parametrize(
    ("region", "means"), [("region 2", [-3.31, -3.66, 2.83]), ("region 3", [-3.63, -3.59, 2.81])]
)
def test_the_published_gb1_model_outside_a_region(published, gb1, region, means):
    p = gb1.regions[region]
    model, a, b = published.fix(Hierarchical(p)), p[2] == 0, p[3] == 0
    tables = [model.table(41)[a], model.table(54)[b], model.table(41, 54)[a][:, b]]
    rounds_to([table.mean() for table in tables], means, 2)


@pytest.mark.parametrize(
    ("region", "values"),
    [
        ("uniform", [-4.667, 1.177, 0.828]),
        ("region 1", [-2.770, 3.720, 0.191]),
        ("region 2", [-0.393, 1.997, 0.073]),
        ("region 3", [-0.317, 2.616, 0.156]),
    ],
)
def test_gb1_from_counts(fitted, gb1, region, values):
    model = fitted.model.fix(Hierarchical(gb1.regions[region]))
    rounds_to([model.coefficient({}), *gk.variance_components(model).by_order[1:]], values, 3)


def test_gb1_has_three_more_open_directions_than_freedoms(fitted, gb1):
    embedding = fitted.model.embedding
    rounds_to(1 - np.var(gb1.y - fitted.model.predict(gb1.sequences)) / gb1.y.var(), 0.8238, 4)
    rounds_to(fitted.r_squared, 0.8238, 4)
    assert gk.freedom_space(embedding).dimension == 238
    assert gk.linalg.null_space(embedding.design(gb1.sequences)).dimension == 241


def test_shine_dalgarno_in_five_registers(reference):
    landscape = pd.read_csv(reference / "shine_dalgarno_landscape.csv.gz")
    space = gk.SequenceSpace(gk.RNA, 9)
    model = from_landscape(space, landscape.sequence, landscape.f)
    groups = pd.read_csv(reference / "shine_dalgarno_published.csv").groupby("offset")
    assert len(groups) == 5
    for offset, rows in groups:
        fixed = model.fix(Hierarchical(space.region(dict(enumerate("AGGAG", offset)))))
        close([fixed.coefficient(pattern_of(row)) for row in rows.itertuples()], rows.value, 1e-12)
