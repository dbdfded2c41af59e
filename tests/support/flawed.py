"""hamsift with bugs planted, for want of a message that sets off a real one."""

import os
import signal
import sys
from functools import partial, wraps

DEADLY = "this text crashes the reader"
ENDLESS = "this text makes the styles take for ever"
FAULTY = "this text breaks the payload parser"
FLAWED_HAMSIFT = (sys.executable, "-P", __file__)


def main():
    from hamsift.cli.main import main
    from hamsift.core.content import reading
    from hamsift.inlets.shared import submissions

    read_mail = reading.read_mail

    def crashing(read, content, *rest, **options):
        if DEADLY.encode() in (content.encode() if isinstance(content, str) else content):
            os.kill(os.getpid(), signal.SIGSEGV)
        return read(content, *rest, **options)

    def endless(raw, *rest, **options):
        while ENDLESS.encode() in raw and options.get("html_seconds") != 0:
            pass
        return read_mail(raw, *rest, **options)

    def raising(parse):
        @wraps(parse)
        def parse_or_raise(payload, *rest, **options):
            if FAULTY.encode() in payload.body:
                raise ValueError(FAULTY)
            return parse(payload, *rest, **options)

        return parse_or_raise

    reading.read_mail = partial(crashing, endless)
    reading.read_mails = lambda raws, *rest: [reading.read_mail(raw, *rest) for raw in raws]
    reading.read_text = partial(crashing, reading.read_text)
    submissions.read_message = raising(submissions.read_message)
    submissions.content_of = raising(submissions.content_of)
    submissions.read_report = raising(submissions.read_report)
    return main()


if __name__ == "__main__":
    sys.exit(main())
