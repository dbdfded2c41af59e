"""Has the C library give large messages' memory back."""

import contextlib
import ctypes

# From glibc's malloc.h.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def map_large_buffers() -> None:
    """Left alone, glibc grows buffers of up to 32 MB in its heap, and keeps the holes."""
    with contextlib.suppress(AttributeError, OSError):
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 2 * 2**20)
        # Otherwise the heap would shrink and grow again for each ordinary message.
        mallopt(M_TRIM_THRESHOLD, 8 * 2**20)
