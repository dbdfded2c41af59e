import pytest

from tests.peers.rabbitmq import running_broker


@pytest.fixture(scope="session")
def broker():
    with running_broker() as broker:
        yield broker
