import pytest

from tests.support.scratch import Scratch


@pytest.fixture(params=["sqlite", "postgresql"])
def scratch(request, tmp_path):
    environment = {"DATA_DIR": str(tmp_path)}
    if request.param == "postgresql":
        environment["LEDGER__URL"] = request.getfixturevalue("postgresql").new_database()
    scratch = Scratch(environment)
    yield scratch
    scratch.close()
