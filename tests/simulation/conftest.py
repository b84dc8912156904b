import shutil

import pytest

from tests import support


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A run of 6 rounds with the exposure reranker. Do not change it."""
    folder = tmp_path_factory.mktemp("finished")
    support.run(folder, {"rerank": "exposure"})
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "a copy's [folder]=1")
