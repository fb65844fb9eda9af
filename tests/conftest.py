import os
import zlib
from pathlib import Path

import numpy as np
import pytest

import brute
import gaugekit as gk


@pytest.fixture
def rng(request):
    """Seeded by the test's name, so that each case differs and none depends on the others."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture(params=list(brute.EMBEDDINGS))
def embedding(request):
    return brute.EMBEDDINGS[request.param]


@pytest.fixture(scope="session")
def reference():
    folder = os.environ.get("GAUGEKIT_REFERENCE_DATA")
    if not folder:
        pytest.skip("GAUGEKIT_REFERENCE_DATA is not set")
    return Path(folder)


@pytest.fixture(params=["direct", "iterative"])
def solver(request):
    """Send a small fit down the path that a large one takes, too."""
    return gk.Solver(request.param)
