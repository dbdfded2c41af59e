"""A private OpenDKIM and OpenDMARC. Each reads its records from a file, and never asks DNS."""

import contextlib
import subprocess

from tests.peers.programs import open_folder, require
from tests.support.ports import free_port, is_listening
from tests.support.signing import key_record
from tests.support.waiting import wait_for

COMMON = """
Background no
Socket inet:{port}@127.0.0.1
"""
# The last line is what the manual asks for.
OPENDKIM = """
Mode v
TestPublicKeys {home}/records
AlwaysAddARHeader yes
"""
# By default it ignores 127.0.0.1, where all the mail of the tests comes from.
# The last line is the manual's. The manual adds SPFSelfValidate, which would ask DNS.
OPENDMARC = """
TestDNSData {home}/records
IgnoreHosts /dev/null
IgnoreAuthenticatedClients yes
SPFIgnoreResults true
"""


def running_opendkim(domains):
    records = [f"test._domainkey.{domain} {key_record().decode()}" for domain in domains]
    return _running("opendkim", "-x", OPENDKIM, records)


def running_opendmarc(domains):
    assert domains, "with no records of its own, it would ask DNS"
    records = [f"_dmarc.{domain} v=DMARC1; p=none" for domain in domains]
    return _running("opendmarc", "-c", OPENDMARC, records)


@contextlib.contextmanager
def _running(name, config_flag, config, records):
    """Yields the milter's address, as Postfix writes it."""
    program, port = require(name), free_port()
    with open_folder() as home:
        (home / "records").write_text("".join(f"{record}\n" for record in records))
        (home / "config").write_text((COMMON + config).format(home=home, port=port))
        with subprocess.Popen([program, config_flag, home / "config"]) as daemon:
            try:
                wait_for(lambda: is_listening(port), name)
                yield f"inet:127.0.0.1:{port}"
            finally:
                daemon.kill()
