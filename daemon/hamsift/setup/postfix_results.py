"""Has Postfix remove the Authentication-Results that come with a mail.

A sender can write such a header in the name of the site's own server, and hamsift would believe
it. Header checks run before milters, so the real results are added afterwards.
"""

import re
from collections.abc import Iterator

from hamsift.setup.plan import word
from hamsift.setup.postconf import Configuration, items
from hamsift.setup.postfix_routes import demands_login
from hamsift.system.errors import UserError

FILE = "hamsift-sender-checks.regexp"
# These default to header_checks, and a changed attachment would break its mail's signature.
INHERITING = ("mime_header_checks", "nested_header_checks")
_RULE = re.compile(r"(?im)^/\^Authentication-Results:/\s+(IGNORE|STRIP)\b")


def are_removed(site: Configuration, service: str) -> bool:
    if "no_header_body_checks" in items(site.value(service, "receive_override_options")):
        return False
    checks = site.value(site.cleanup_of(service), "header_checks")
    return FILE in checks or bool(_RULE.search(site.with_tables(checks)))


def checking_services(site: Configuration) -> Iterator[str]:
    """Lists the services that take mail from strangers and show it to milters."""
    for service in site.running("smtpd"):
        overrides = items(site.value(service, "receive_override_options"))
        if not demands_login(site, service) and "no_milters" not in overrides:
            yield service


def removal(site: Configuration) -> dict[str, str]:
    """Gives the lines for main.cf, or none if the site removes the results already."""
    if all(are_removed(site, service) for service in checking_services(site)):
        return {}
    table, theirs = f"regexp:{word('the folder', str(site.folder))}/{FILE}", _tables(site)
    lines = {"header_checks": ", ".join([table, *theirs])}
    lines |= {key: ", ".join(theirs) for key in INHERITING if key not in site.main}
    changed = Configuration(site.main | lines, site.services, site.options, site.folder)
    for service in checking_services(changed):
        if not are_removed(changed, service):
            raise UserError(
                f"{service} does not use main.cf's header_checks, so forged Authentication-Results "
                "would be believed; give its own header checks the rule "
                "`/^Authentication-Results:/ IGNORE`, or add --keep-results if a gateway in "
                "front of Postfix removes them"
            )
    return lines


def take_out(site: Configuration, before: Configuration) -> None:
    theirs = _tables(site)
    if theirs == items(site.main.get("header_checks", "")):
        return
    for key in INHERITING:
        if key not in before.main and items(site.main.get(key, "")) == theirs:
            site.main.pop(key, None)
    old = before.main.get("header_checks")
    site.main["header_checks"] = old if old and items(old) == theirs else ", ".join(theirs)
    if not theirs and old != "":
        del site.main["header_checks"]


def _tables(site: Configuration) -> list[str]:
    return [table for table in items(site.main.get("header_checks", "")) if FILE not in table]
