import contextlib
import signal
import socket
import ssl

import pytest
import trustme

from tests.support.mail import mail
from tests.support.waiting import wait_for


def install_certificate(path):
    """A context that trusts this certificate alone."""
    authority, context = trustme.CA(), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(path)
    authority.configure_trust(context)
    return context


def starts_tls(site, context):
    with contextlib.closing(site.smtp()) as client:
        return client.starttls(context=context)[0] == 220


@pytest.mark.parametrize("workers", [1, 2])
def test_sighup_reloads_thresholds_and_certificates_unless_they_are_bad(site, workers):
    def reload(event, times=1):
        site.process.send_signal(signal.SIGHUP)
        wait_for(lambda: len(site.events(event)) >= times, event)

    pem = site.folder / "server.pem"
    install_certificate(pem)
    site.set({"smtp.tls_certificate": str(pem), "workers": workers}).train().start()
    assert site.send(mail("spam", 100))[0] == 250

    renewed = install_certificate(pem)
    site.set({"thresholds.reject": 0.99, "quality.beta": 2})
    reload("reloaded", workers)
    assert site.events("reloaded")[0]["needs_restart"] == ["quality"]
    assert site.send(mail("spam", 100))[0] == 550
    assert starts_tls(site, renewed)

    pem.write_text("not a certificate")
    site.set({"thresholds.reject": 0.999999999999999})
    reload("reload_failed")
    assert "smtp.tls_certificate" in site.events("reload_failed")[0]["cause"]
    assert site.send(mail("spam", 100))[0] == 550
    assert starts_tls(site, renewed)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_service_manager_is_told_of_readiness(site, tmp_path, workers):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "n"))
        manager.settimeout(30)
        site.set({"workers": workers}).start(env={"NOTIFY_SOCKET": str(tmp_path / "n")})
        assert manager.recv(100) == b"READY=1"
        site.stop()
        assert manager.recv(100) == b"STOPPING=1"
