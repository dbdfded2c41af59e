"""Jobs in helper processes: their bound, and that none holds up another."""

import asyncio
import contextlib
import gc
import os
import re
import signal
import time
import weakref
from pathlib import Path

import pytest

from hamsift.system import helper, helper_pool, helpers
from hamsift.system.errors import UnreadableError


def doubled(value, _):
    return value * 2


def process_id(_):
    return os.getpid()


def backtracking(_):
    re.fullmatch(r"(a+)+b", "a" * 100)


def summing(_):
    """C code that looks at no signal."""
    sum(range(10**15))


def hoarding(_):
    return len(bytearray(2 * helper.JOB_BYTES))


def crashing(_):
    os.kill(os.getpid(), signal.SIGSEGV)


def killed_once(folder):
    if not (folder / "killed").exists():
        (folder / "killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return "done"


def busy_until_released(folder):
    while not (folder / "released").exists():
        pass
    return "released"


def descriptors(_):
    return len(list(Path("/proc/self/fd").iterdir()))


@pytest.fixture
async def pool(tmp_path):
    pool = helpers.Helpers(tmp_path)
    yield pool
    await pool.close()


@pytest.mark.parametrize(
    ("job", "cause"),
    [(backtracking, "over"), (summing, "over"), (hoarding, "over"), (crashing, "died")],
)
async def test_only_the_job_that_passes_the_bound_fails(pool, job, cause):
    jobs = [(doubled, 1), (job,), (doubled, 2)]
    runs = [pool.run(*each, size=1, seconds=0.2) for each in jobs]
    before, error, after = await asyncio.gather(*runs, return_exceptions=True)
    assert (before, type(error), after) == (2, UnreadableError, 4)
    assert cause in str(error)


async def test_short_jobs_finish_while_more_long_ones_wait_than_have_a_place(pool, tmp_path):
    count = helpers.LONG_PLACES + 2
    long = asyncio.gather(
        *(pool.run(busy_until_released, size=1, seconds=60) for _ in range(count))
    )
    assert await asyncio.gather(*(pool.run(doubled, n, size=1) for n in range(200))) == [
        *range(0, 400, 2)
    ]
    assert not long.done()
    (tmp_path / "released").touch()
    assert await long == ["released"] * count


@pytest.mark.parametrize("size", [1, helpers.INHERITED_BYTES + 1])
async def test_a_job_is_not_blamed_for_one_death(pool, size):
    assert await pool.run(killed_once, size=size) == "done"


async def test_a_helper_that_ends_between_jobs_is_replaced(pool):
    for _ in range(helpers.FATAL_DEATHS + 1):
        pid = await pool.run(process_id, size=1)
        os.kill(pid, signal.SIGKILL)
        assert await pool.run(process_id, size=1) != pid


async def test_an_idle_helper_ends_by_itself(pool, monkeypatch):
    monkeypatch.setattr(helper, "LIFE_SECONDS", 0.05)
    process, end = Path(f"/proc/{await pool.run(process_id, size=1)}"), time.monotonic() + 30
    while process.exists() and time.monotonic() < end:
        await asyncio.sleep(0.01)
    assert not process.exists()


async def test_an_error_comes_back_as_it_was_raised(pool):
    with pytest.raises(TypeError, match="NoneType"):
        await pool.run(doubled, None, size=1)


async def test_a_cancelled_job_disturbs_no_other(pool):
    first, second = (asyncio.create_task(pool.run(doubled, n, size=1)) for n in (1, 2))
    await asyncio.sleep(0)
    first.cancel()
    assert await second == 4


async def test_a_helper_holds_none_of_its_parents_connections(pool):
    # Its socket, and the listing itself.
    assert await pool.run(descriptors, size=1) == 2


async def test_a_job_waits_while_no_process_can_be_made(pool, monkeypatch):
    def refused():
        monkeypatch.undo()
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refused)
    assert await pool.run(doubled, 3, size=1) == 6


def process_id_once_all_have_come(count, folder):
    (folder / str(os.getpid())).touch()
    while len(list(folder.iterdir())) < count:
        time.sleep(0.01)
    return os.getpid()


async def test_spare_helpers_are_dismissed_after_a_rush(pool, monkeypatch):
    count = helpers.KEPT_HELPERS + 2
    runs = (pool.run(process_id_once_all_have_come, count, size=1) for _ in range(count))
    processes = [Path(f"/proc/{pid}") for pid in await asyncio.gather(*runs)]
    monkeypatch.setattr(helpers, "SPARE_SECONDS", 0)
    end = time.monotonic() + 30
    while (
        left := sum(map(Path.exists, processes))
    ) > helpers.KEPT_HELPERS and time.monotonic() < end:
        await pool.run(process_id, size=1)
    assert left == helpers.KEPT_HELPERS


def failing(_, job, context):
    return job(context)


@pytest.mark.parametrize("job", [summing, crashing, hoarding])
@pytest.mark.parametrize("size", [1, helpers.INHERITED_BYTES + 1])
async def test_a_failed_job_lets_go_of_its_message_without_a_collection(pool, job, size):
    message = set()
    still_held = weakref.ref(message)
    gc.disable()
    try:
        with contextlib.suppress(UnreadableError):
            await pool.run(failing, message, job, size=size, seconds=0.11)
        del message
        end = time.monotonic() + 5
        while still_held() is not None and time.monotonic() < end:
            await asyncio.sleep(0.01)
        assert still_held() is None
    finally:
        gc.enable()


def waiting_for_ever(_):
    while True:
        time.sleep(60)


def test_a_command_gives_up_on_a_job_that_waits_without_using_cpu(monkeypatch):
    monkeypatch.setattr(helper_pool, "HANG_SECONDS", 0.05)
    answer = helper_pool.run_one(helper.Job(waiting_for_ever, (), 1.0), None)
    assert isinstance(answer.error, UnreadableError)
