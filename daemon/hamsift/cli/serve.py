"""`hamsift serve`"""

import sys
from argparse import Namespace
from functools import partial

import uvloop

from hamsift import log
from hamsift.engine.retraining import prepare
from hamsift.ledger import LedgerError, open_database
from hamsift.server.sockets import bind_all
from hamsift.server.systemd import notify
from hamsift.server.worker import Worker
from hamsift.settings import Settings, load_settings
from hamsift.tokens import Tokens


def run(args: Namespace, settings: Settings) -> None:
    log.capture_library_logs()
    sockets = bind_all(settings)
    _prepare_ledger(settings)
    # The ledger thread must hand back to the event loop quickly.
    sys.setswitchinterval(0.001)
    uvloop.run(
        Worker(settings, sockets, Tokens.load(settings)).run(
            partial(load_settings, args.config), notify
        )
    )


def _prepare_ledger(settings: Settings) -> None:
    """Fail at once on a fault that will not pass. The engine waits out one that may."""
    db = open_database(settings)
    try:
        if prepare(db, settings, impose_model=True):
            log.info("retrained", model=settings.model.kind)
    except LedgerError as error:
        log.warning("ledger_failing", cause=str(error))
    finally:
        db.close()
