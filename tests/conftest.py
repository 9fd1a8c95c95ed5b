import logging
import os
from pathlib import Path

# As the commands do. BLAS's idle threads spin, and would take the cores from the tests' own threads and processes.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pytest

logging.getLogger("hmmkit.kernels.jit").disabled = True  # or a test's output would depend on which ran before it


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora and HTK's reference outputs."""
    folder = os.environ.get("HMMKIT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("HMMKIT_DATA does not name the data folder")
    return Path(folder).resolve()


@pytest.fixture
def rng():
    return np.random.default_rng(0)
