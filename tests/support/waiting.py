import random
import socket
import time

_given_out = set()


def wait_for(condition, what="the condition", seconds=30):
    """Poll until `condition` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def free_port():
    """Below the kernel's range for outgoing connections, which could otherwise take it first."""
    while True:
        port = random.SystemRandom().randrange(12_000, 32_000)
        if port not in _given_out and _can_bind(port):
            _given_out.add(port)
            return port


def _can_bind(port):
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
