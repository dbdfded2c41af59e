"""`hamsift retrain`"""

from argparse import Namespace

from hamsift.engine.retraining import retrain
from hamsift.ledger import migrate, open_database
from hamsift.settings import Settings


def run(args: Namespace, settings: Settings) -> None:
    db = open_database(settings)
    migrate(db)
    with db.writing():
        db.lock()
        retrain(db, settings)
    print(f"Retrained as {settings.model.kind}. Running daemons switch to it by themselves.")
