import asyncio
import os
import signal
import smtplib

import pytest

from hamsift.system.poison import FATAL_DEATHS, PoisonError, PoisonGuard, key_of
from tests.support.flawed import DEADLY, FLAWED_HAMSIFT
from tests.support.mail import header, untagged


def test_a_lone_worker_that_is_restarted_passes_on_what_killed_it(site, sink):
    def attempt(number):
        return f"Received: attempt {number}\r\nFrom: a@far.test\r\n\r\n{DEADLY}\r\n".encode()

    for number in range(FATAL_DEATHS):
        with pytest.raises(smtplib.SMTPServerDisconnected):
            site.start(FLAWED_HAMSIFT).send(attempt(number))
        assert site.process.wait() == -signal.SIGSEGV
    assert site.start(FLAWED_HAMSIFT).send(attempt(100))[0] == 250
    assert untagged(sink.wait(1).content) == attempt(100)
    assert "note=unscored" in header(sink.wait(1).content, "X-Spam-Status")
    assert site.metric("poison_messages_total") == len(site.events("poison_message")) == 1


async def die_with(folder, *keys):
    """Leaves behind what a worker would that died with these in hand."""
    guard = PoisonGuard(folder, lambda: None)
    async with guard.keeping_notes():
        (folder / f"{os.urandom(4).hex()}.worker").write_bytes(b"".join(keys))


async def test_only_deaths_alone_count_and_a_success_clears_them(tmp_path):
    one, other = key_of("check", "one"), key_of("check", "other")
    guard = PoisonGuard(tmp_path, lambda: None)
    for _ in range(FATAL_DEATHS):
        for _ in range(FATAL_DEATHS):
            await die_with(tmp_path, one, other)
        await die_with(tmp_path, one)
        async with guard.keeping_notes(), guard.handling(one):
            pass
    for _ in range(FATAL_DEATHS):
        await die_with(tmp_path, one)
    with pytest.raises(PoisonError):
        async with guard.keeping_notes(), guard.handling(one):
            pass


async def test_suspects_are_handled_alone_and_all_in_order(tmp_path):
    guard, in_hand, seen = PoisonGuard(tmp_path, lambda: None), [], []

    async def handle(name):
        async with guard.handling(key_of("check", name)):
            in_hand.append(name)
            seen.append("".join(in_hand))
            await asyncio.sleep(0.05)
            in_hand.remove(name)

    await die_with(tmp_path, key_of("check", "X"), key_of("check", "Y"))
    async with guard.keeping_notes():
        await asyncio.gather(*map(handle, "abXcdYe"))
    assert seen == ["a", "ab", "X", "c", "cd", "Y", "e"]


async def test_a_living_worker_is_not_taken_for_dead(tmp_path):
    first, second = PoisonGuard(tmp_path, lambda: None), PoisonGuard(tmp_path, lambda: None)
    async with first.keeping_notes(), first.handling(key_of("check", "x")), second.keeping_notes():
        assert not list(tmp_path.glob("*.suspect"))


async def test_messages_flow_without_a_folder(tmp_path):
    guard = PoisonGuard(tmp_path / "missing/in-hand", lambda: None)
    async with guard.keeping_notes(), guard.handling(key_of("check", b"x")):
        pass
