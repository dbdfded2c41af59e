"""`hamsift serve`"""

import gc
import sys
from argparse import Namespace
from functools import partial

import uvloop

from hamsift import log
from hamsift.engine.retraining import prepare
from hamsift.ledger import LedgerError, open_database
from hamsift.metrics.sharing import shared_metrics
from hamsift.server import systemd
from hamsift.server.reloading import Reloadable
from hamsift.server.sockets import bind_all
from hamsift.server.supervisor import Supervisor
from hamsift.server.worker import Post, Worker
from hamsift.settings import Settings, load_settings
from hamsift.tokens import Tokens


def run(args: Namespace, settings: Settings) -> None:
    log.capture_library_logs()
    reloadable = Reloadable(settings, partial(load_settings, args.config))
    sockets = bind_all(settings)
    _prepare_ledger(settings)
    tokens = Tokens.load(settings)
    # The ledger thread must hand back to the event loop quickly.
    sys.setswitchinterval(0.001)
    # Otherwise a full collection walks every imported module, and holds mail up for it.
    gc.freeze()

    def work(post: Post) -> None:
        uvloop.run(Worker(settings, sockets, tokens, reloadable, post).run())

    if settings.workers == 1:
        work(Post(0, systemd.notify))
        return
    with shared_metrics() as metrics:
        Supervisor(work, settings.workers, sockets, reloadable, metrics).run()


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
