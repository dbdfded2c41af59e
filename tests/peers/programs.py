"""Finding the real servers, and giving them somewhere to live."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest

DEPLOY = Path(__file__).parent.parent.parent / "deploy"


def deployed(path, replacements):
    text = (DEPLOY / path).read_text()
    for old, new in replacements.items():
        text = text.replace(str(old), str(new))
    return text


def require(program, *, root=False, folders=()):
    """The program's path, or skip the test."""
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"])
    found = shutil.which(program, path=path)
    if not found:
        pytest.skip(f"{program} is not installed")
    if root and os.geteuid() != 0:
        pytest.skip(f"a private {program} needs root")
    return found


@contextlib.contextmanager
def open_folder():
    """Servers drop privileges, so other users must be able to enter it."""
    with tempfile.TemporaryDirectory(prefix="peer", ignore_cleanup_errors=True) as name:
        Path(name).chmod(0o755)
        yield Path(name)
