from tests.bench import faults
from tests.bench.traffic import POISONED


def test_nothing_is_lost_or_learned_twice_while_every_part_fails(tmp_path):
    traffic = faults.run(tmp_path, 2000)
    assert (len(traffic.arrived), len(traffic.reported)) == (2000 + len(POISONED), 200)
    assert traffic.retries["smtp"]
    assert traffic.retries["feedback"]
