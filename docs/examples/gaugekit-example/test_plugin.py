import pytest

import gaugekit as gk
from gaugekit_example import KmerCounts, Mutagenized
from gaugekit_hierarchical import pairwise

SPACE = gk.SequenceSpace(gk.DNA, 12)


@pytest.mark.parametrize("check", gk.testing.GAUGE_CHECKS)
def test_the_gauge_keeps_the_contract(check):
    check(Mutagenized("ACGTACGTACGT"), pairwise(SPACE))


@pytest.mark.parametrize("check", gk.testing.EMBEDDING_CHECKS)
def test_the_embedding_keeps_the_contract(check):
    check(KmerCounts(SPACE, k=3))


def test_the_constant_is_the_librarys_mean():
    embedding = pairwise(gk.SequenceSpace("ACG", 1))
    model = gk.Model(embedding, [0, 10, 20, 40]).fix(Mutagenized("A", rate=0.2))
    assert model.coefficient({}) == pytest.approx(0.8 * 10 + 0.1 * 20 + 0.1 * 40)
