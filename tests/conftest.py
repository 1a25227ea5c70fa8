from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def data():
    """The folder of public corpora, which is kept beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public corpora are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def corpora():
    return ROOT / "corpora"
