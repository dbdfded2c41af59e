"""hamsift with two bugs planted, for want of a message that sets off a real one."""

import os
import resource
import signal
import sys

DEADLY = "this text crashes the reader"
FAULTY = "this text breaks the payload parser"
FLAWED_HAMSIFT = (sys.executable, "-P", __file__)


def main():
    from hamsift.cli.main import main
    from hamsift.content import reading
    from hamsift.inlets.shared import payloads

    read, checked_type = reading.read, payloads._checked_type

    def crashing(content, *rest):
        if DEADLY.encode() in (content.text.encode() if hasattr(content, "text") else content):
            os.kill(os.getpid(), signal.SIGSEGV)
        return read(content, *rest)

    def raising(payload, *rest):
        if FAULTY.encode() in payload.body:
            raise ValueError(FAULTY)
        return checked_type(payload, *rest)

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    reading.read, payloads._checked_type = crashing, raising
    return main()


if __name__ == "__main__":
    sys.exit(main())
