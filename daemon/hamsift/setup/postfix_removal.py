"""Works out a site's Postfix as it is without hamsift.

Routes are known by their names, so they go whoever made them: this release, an earlier one or the
postmaster. The copy from before hamsift says which values were the site's own.
"""

import copy
import re

from hamsift.setup import postfix_results
from hamsift.setup.postconf import Configuration, items
from hamsift.setup.postfix_routes import is_rule
from hamsift.system.errors import UserError

LISTS = ("smtpd_milters", "non_smtpd_milters", "virtual_alias_maps")
CLEANUP_COPY = re.compile(r"hamsift-(?:before|pickup)(?:-(.+))?")
_TRANSPORT = re.compile(r"\bhamsift(-out)?:\S")
_OUR_PARAMETER = re.compile(r"hamsift(-out)?_(destination|transport)_\w+")


def is_list(key: str) -> bool:
    return key.rpartition("/")[2] in LISTS


def without_routes(site: Configuration, before: Configuration) -> Configuration:
    new = copy.deepcopy(site)
    for name in site.services:
        if name.startswith("hamsift") or site.cleanup_of(name) == "hamsift-cleanup/unix":
            del new.services[name]
    new.options = {k: v for k, v in site.options.items() if k.rpartition("/")[0] in new.services}
    new.main = {k: v for k, v in site.main.items() if not _OUR_PARAMETER.fullmatch(k)}
    if _TRANSPORT.match(site.main.get("content_filter", "")):
        _unroute("", new.main, before.main, [])
    inherited = items(new.main.get("receive_override_options", ""))
    for name in new.services:
        if _TRANSPORT.match(site.options.get(f"{name}/content_filter", "")):
            _unroute(f"{name}/", new.options, before.options, inherited)
        key = f"{name}/cleanup_service_name"
        if copied := CLEANUP_COPY.fullmatch(site.options.get(key, "")):
            new.options[key] = copied[1] or "cleanup"
            usual = site.main.get("cleanup_service_name", "cleanup")
            if new.options[key] == usual != before.options.get(key):
                del new.options[key]
    postfix_results.take_out(new, before)
    return new


def _unroute(
    prefix: str, now: dict[str, str], before: dict[str, str], inherited: list[str]
) -> None:
    route, overrides = f"{prefix}content_filter", f"{prefix}receive_override_options"
    # The copy holds hamsift too if that was first added by hand.
    if _TRANSPORT.match(before.get(route, "")):
        before = {}
    del now[route]
    if before.get(route) == "":
        now[route] = ""
    # Release 1 put all mapping off until the mail came back.
    had, has = items(before.get(overrides, "")), items(now.get(overrides, ""))
    if "no_address_mappings" in has and "no_address_mappings" not in had:
        has.remove("no_address_mappings")
        now[overrides] = before[overrides] if overrides in before and has == had else ",".join(has)
        if has == inherited and overrides not in before:
            del now[overrides]


def take_out(ours: dict[str, str], now: dict[str, str], before: dict[str, str], comma: str) -> None:
    """Takes hamsift's values out of `now`. What the site has changed since stays as it is."""
    for key, value in ours.items():
        old = before.get(key)
        if old == value and re.search(r"inet:|unix:|inline:", value):
            old = None
        if is_list(key) and key in now:
            rest = [item for item in items(now[key]) if item != value]
            now[key] = old if old is not None and rest == items(old) else comma.join(rest)
            if not rest and old is None:
                del now[key]
        elif now.get(key) == value:
            if old is None:
                del now[key]
            else:
                now[key] = old


def check_nothing_leads_to_hamsift(site: Configuration) -> None:
    """Mail for a transport that has gone would wait in the queue until it bounced."""
    for key, value in (site.main | site.options).items():
        if is_rule(site, key) and _TRANSPORT.search(site.with_tables(site.expanded(value))):
            raise UserError(f"{key} sends mail to a transport of hamsift's; take that out first")
