"""Keeps the C library from holding on to memory that large messages have used."""

import contextlib
import ctypes

# These numbers come from glibc's malloc.h.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8

_LIBC = ctypes.CDLL(None)


def tune_allocator() -> None:
    with contextlib.suppress(AttributeError):
        mallopt = _LIBC.mallopt
        # Left alone, glibc grows buffers of up to 32 MB in its heap, and keeps the holes.
        mallopt(M_MMAP_THRESHOLD, 2 * 2**20)
        # Otherwise the heap would shrink and grow again for each ordinary message.
        mallopt(M_TRIM_THRESHOLD, 8 * 2**20)
        # A heap for each thread would keep what that thread once needed, some 10 MB in all.
        mallopt(M_ARENA_MAX, 1)


def release_free_memory() -> None:
    """Give back the holes in the heap, which glibc otherwise keeps for good."""
    with contextlib.suppress(AttributeError):
        _LIBC.malloc_trim(0)
