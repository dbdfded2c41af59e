import pytest

from tests.support.scratch import Scratch


@pytest.fixture
def scratch(tmp_path):
    scratch = Scratch({"DATA_DIR": str(tmp_path)})
    yield scratch
    scratch.close()
