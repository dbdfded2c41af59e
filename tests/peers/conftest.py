import pytest

from tests.peers.chromium import chromium
from tests.peers.rabbitmq import running_broker


@pytest.fixture(scope="session")
def broker():
    with running_broker() as broker:
        yield broker


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser
