"""Adds hamsift to a site's Postfix, or takes it out.

The shipped files say what hamsift needs. That is merged with what `postconf` shows: a list gains
a member, and any other value of the site's is left alone or, if it is in the way, named in an
error. Applying first copies the configuration, from which undoing learns what the site had.
"""

import copy
import re
import shlex
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from hamsift.settings import Address, Settings
from hamsift.setup import authserv, postfix_checkers, postfix_results, postfix_routes
from hamsift.setup import postfix_removal as removal
from hamsift.setup.plan import Plan, install, reachable, script, word
from hamsift.setup.postconf import Configuration, edits, items, parameters, services
from hamsift.setup.shipped import filled
from hamsift.system.errors import UserError

COPY = "before-hamsift"
# Without the queues' names, this would also release mail that is on hold.
REQUEUE_COMMAND = "postsuper -r ALL incoming active deferred"
REQUEUE = f"Then run `{REQUEUE_COMMAND}`, so that queued mail forgets its content filter."


def plan(
    settings: Settings,
    folder: Path,
    way: str | None,
    *,
    sendmail: bool,
    outgoing: Collection[str],
    keep_results: bool,
    undo: bool,
) -> Plan:
    site = Configuration.read(folder)
    before = Configuration.read(folder / COPY) if (folder / COPY).is_dir() else Configuration()
    # Starting from the site without its routes makes a second run, or an upgrade, like the first.
    bare, way = removal.without_routes(site, before), way or _way(settings)
    needs = _Needs(settings, bare, way, sendmail=sendmail or undo)
    if undo:
        return _undoing(site, bare, before, needs.ours)
    routed = (
        s for s in bare.services if site.value(s, "content_filter").startswith("hamsift-out:")
    )
    needs.add_routes({*routed, *(name if "/" in name else f"{name}/inet" for name in outgoing)})
    postfix_routes.check_reports_arrive(site, settings)
    needs.guard_results(keep=keep_results)
    return _applying(site, bare, needs)


def _way(settings: Settings) -> str:
    smtp = settings.smtp
    ways = {
        "content-filter": smtp.listen and smtp.next_hop and smtp.next_hop_protocol == "smtp",
        "milter": settings.milter.listen,
        "lmtp": settings.lmtp.listen,
    }
    found = [way for way, is_set in ways.items() if is_set]
    if not found:
        raise UserError(
            "the settings give Postfix no way in; set smtp.next_hop for a content filter, "
            "or milter.listen, or lmtp.listen"
        )
    if len(found) > 1:
        raise UserError(f"the settings allow {' and '.join(found)}; choose one with --way")
    return found[0]


class _Needs:
    """Gathers what hamsift needs of this site's Postfix. What stands in the way is a UserError."""

    def __init__(
        self, settings: Settings, site: Configuration, way: str, *, sendmail: bool
    ) -> None:
        self._settings, self._site, self._way = settings, site, way
        self.ours = Configuration()
        self.notes: list[str] = []
        local_milters = site.main.get("non_smtpd_milters", "")
        # With this common line, local mail reaches us too, and would be judged unless it is marked.
        self._inherits = bool(re.search(r"\$[{(]?smtpd_milters\b", local_milters))
        self._sendmail = sendmail or self._inherits
        if way == "milter":
            self._milter()
        elif way == "lmtp":
            self._lmtp()
        self._feedback_addresses()

    def add_routes(self, vouched: Collection[str]) -> None:
        if self._way == "milter":
            if self._sendmail:
                self._mark_local_mail()
        elif self._settings.outgoing.listen:
            self._content_filters(vouched)
        elif self._way == "lmtp":
            self.notes.append("outgoing.listen is not set, so hamsift cannot tell users' own mail.")
        else:
            raise UserError(
                "setting outgoing.listen is not set, so users' own mail and reports have no way "
                'through hamsift; set it to "127.0.0.1:10028", and restart hamsift'
            )

    def guard_results(self, *, keep: bool) -> None:
        """Forged results are removed once a checker is found, so it is safe to name that later."""
        named, checkers = self._settings.model.authserv_id, postfix_checkers.find(self._site)
        wanted = (named or checkers) and not authserv.is_guarded(named, checkers) and not keep
        # A policy service adds its header before the header checks run.
        if wanted and any(checker.program == "policyd-spf" for checker in checkers):
            problem = (
                "Postfix cannot remove forged Authentication-Results and keep those of "
                "policyd-spf; give that Header_Type = SPF, and OpenDMARC SPFSelfValidate"
            )
            if named:
                raise UserError(problem)
            self.notes.append(f"Before you set model.authserv_id: {problem}.")
            return
        if wanted and (lines := postfix_results.removal(self._site)):
            self.ours.main |= lines
            checkers = [checker._replace(removes_forgeries=True) for checker in checkers]
            self.notes.append(
                "Postfix will remove the Authentication-Results that come with a mail, since a "
                "sender can forge them. If a gateway in front of it writes yours, add "
                "--keep-results."
            )
        self.notes += [concern.text for concern in authserv.concerns(named, checkers, Counter())]

    def _main(self, name: str, values: dict[str, str]) -> None:
        self.ours.main |= parameters(filled(f"postfix/{name}.main.cf", values))

    def _socket(self, key: str, text: str) -> str:
        address = reachable(key, text)
        if not address.path:
            return f"inet:{address}"
        # A path that is relative to the queue is found from inside a chroot and from outside.
        queue = self._site.main.get("queue_directory", "/var/spool/postfix").rstrip("/")
        if not address.path.startswith(f"{queue}/"):
            self.notes.append(f"A service in a chroot cannot reach {address}; put it in {queue}.")
        return f"unix:{address.path.removeprefix(f'{queue}/')}"

    def _milter(self) -> None:
        site, milter = self._site, self._socket("milter.listen", self._settings.milter.listen)
        if site.main.get("milter_protocol", "6") != "6":
            milter = f"{{ {milter}, protocol=6 }}"
        self._main("milter", {"inet:127.0.0.1:10030": milter})
        # Postfix's default is the same, and the site's own choice covers its other milters too.
        del self.ours.main["milter_default_action"]
        if site.main.get("milter_default_action") == "accept":
            self.notes.append(
                "milter_default_action is accept, so mail passes unjudged if hamsift is down."
            )
        for key, value in site.options.items():
            if not key.endswith("/smtpd_milters"):
                continue
            # That list gains hamsift, and mail must not be judged twice.
            if self._sendmail and re.search(r"\$[{(]?non_smtpd_milters\b", value):
                continue
            # postconf cannot set an option that has a space in it.
            if value and not re.search(r"[{\s]", value + milter):
                self.ours.options[key] = milter
            else:
                self.notes.append(f"master.cf sets {key}, so that service does not use hamsift.")
        if self._sendmail and not self._inherits:
            self._main("milter-pickup", {"inet:127.0.0.1:10030": milter})

    def _mark_local_mail(self) -> None:
        site = self._site
        for name in site.running("pickup"):
            cleanup = site.cleanup_of(name)
            if site.value(cleanup, "milter_macro_daemon_name"):
                way_out = "write out non_smtpd_milters, and add" if self._inherits else "add"
                raise UserError(
                    f"your milters may depend on {site.key(cleanup, 'milter_macro_daemon_name')}, "
                    f"which hamsift would change for local mail; {way_out} --no-sendmail"
                )
            if (key := f"{cleanup}/non_smtpd_milters") in site.options:
                self.notes.append(f"master.cf sets {key}, so local mail does not use hamsift.")
            self._copy_cleanup(name, "milter-pickup", "hamsift-pickup")

    def _lmtp(self) -> None:
        socket = self._socket("lmtp.listen", self._settings.lmtp.listen)
        self._main("lmtp", {"inet:127.0.0.1:10029": socket})
        if "mailbox_transport" in self._site.main and "virtual_transport" not in self._site.main:
            self.ours.main["mailbox_transport"] = self.ours.main.pop("virtual_transport")

    def _content_filters(self, vouched: Collection[str]) -> None:
        smtp, outgoing = self._settings.smtp, self._settings.outgoing
        incoming = self._way == "content-filter"
        if incoming and smtp.next_hop_protocol != "smtp":
            raise UserError('a content filter needs smtp.next_hop_protocol = "smtp"')
        if incoming or not outgoing.next_hop:
            self._way_back("smtp.next_hop", smtp.next_hop)
        if outgoing.next_hop:
            self._way_back("outgoing.next_hop", outgoing.next_hop)
        routes = postfix_routes.find(self._site, vouched, incoming=incoming)
        self.notes += routes.notes
        self._main("content-filter", {})
        self._main("outgoing", {})
        self._take("outgoing", "hamsift-out/unix")
        for name in routes.incoming:
            self._route(name, f"hamsift:{_hop('smtp.listen', smtp.listen)}")
        for name in routes.outgoing:
            self._route(name, f"hamsift-out:{_hop('outgoing.listen', outgoing.listen)}")

    def _route(self, service: str, content_filter: str) -> None:
        postfix_routes.check_aliases(self._site, service)
        self.ours.options[f"{service}/content_filter"] = content_filter
        self._copy_cleanup(service, "content-filter", "hamsift-before")

    def _copy_cleanup(self, service: str, file: str, name: str) -> None:
        """Gives the service a copy of its cleanup service, with the shipped one's options added."""
        theirs = self._site.cleanup_of(service)
        if theirs not in self._site.services:
            raise UserError(f"master.cf lacks {theirs}, which is {service}'s cleanup_service_name")
        added = services(filled(f"postfix/{file}.master.cf"))[f"{name}/unix"].split(None, 8)[8]
        own_name, rest = self._site.services[theirs].split(None, 1)
        if own_name != "cleanup":
            name += f"-{own_name}"
        self.ours.services[f"{name}/unix"] = f"{name} {rest} {added}"
        self.ours.options[f"{service}/cleanup_service_name"] = name

    def _way_back(self, key: str, text: str) -> None:
        address = _tcp(key, text)
        if not re.fullmatch(r"127\.[\d.]+|::1|localhost", address.host):
            raise UserError(f"setting {key}: setup opens Postfix's port for it on loopback only")
        networks = "127.0.0.0/8" if address.host.startswith("127.") else "127.0.0.0/8,[::1]/128"
        for name in self._site.services:
            if re.fullmatch(rf"(.*:)?{address.port}/inet", name):
                raise UserError(f"master.cf has a service {name}; give {key} another port")
        values = {"127.0.0.1:10026": str(address), "127.0.0.0/8": networks}
        for name in ("hamsift/unix", f"{address}/inet", "hamsift-cleanup/unix"):
            self._take("content-filter", name, values)

    def _take(self, file: str, service: str, values: dict[str, str] | None = None) -> None:
        self.ours.services[service] = services(filled(f"postfix/{file}.master.cf", values))[service]

    def _feedback_addresses(self) -> None:
        addresses = [
            word(key, address)
            for key, address, _ in self._settings.feedback_settings
            if not address.endswith("@localhost")
        ]
        if addresses:
            example = "spam@example.com=spam@example.com, ham@example.com=ham@example.com"
            self._main("feedback-addresses", {example: ", ".join(f"{a}={a}" for a in addresses)})


def _tcp(key: str, text: str) -> Address:
    if (address := reachable(key, text)).path:
        raise UserError(f"setting {key}: Postfix needs HOST:PORT here, not a Unix socket")
    return address


def _hop(key: str, text: str) -> str:
    address = _tcp(key, text)
    return f"[{'ipv6:' * (':' in address.host)}{address.host}]:{address.port}"


def _applying(site: Configuration, bare: Configuration, needs: _Needs) -> Plan:
    folder, ours, new = site.folder, needs.ours, copy.deepcopy(bare)
    new.services |= ours.services
    if "virtual_maps" in site.main:
        # This is Postfix's default, which `postconf -n` does not show.
        new.main.setdefault("virtual_alias_maps", "$virtual_maps")
    for wanted, table in ((ours.main, new.main), (ours.options, new.options)):
        for key, value in wanted.items():
            # A service with no option of its own has main.cf's.
            theirs = items(table.get(key, site.main.get(key.rpartition("/")[2], "")))
            members = dict.fromkeys([*theirs, value] if removal.is_list(key) else [value])
            table[key] = (", " if table is new.main else ",").join(members)
    main = "".join(f"{key} = {new.main[key]}\n" for key in ours.main)
    files = {"main.cf": f"# For hamsift. Each list includes what {folder}/main.cf had.\n{main}"}
    if ours.services or ours.options:
        lines = [line.replace(" -o ", "\n  -o ") for line in ours.services.values()]
        lines += [f"# postconf -P {key}={new.options[key]}" for key in ours.options]
        files["master.cf"] = "\n".join(["# For hamsift.", *lines, ""])
    # What is ours is set even if it is there, so that the script is the same after it has run.
    others = Configuration(
        {key: value for key, value in site.main.items() if key not in ours.main},
        {key: line for key, line in site.services.items() if key not in ours.services},
        {
            key: value
            for key, value in site.options.items()
            if key not in ours.options and key.rpartition("/")[0] not in ours.services
        },
    )
    kept, originals = shlex.quote(str(folder / COPY)), shlex.quote(str(folder))
    saving = (
        f"test -d {kept} || install -Dp -m 644 -t {kept} {originals}/main.cf {originals}/master.cf"
    )
    commands: list[str | list[object]] = [saving]
    if "header_checks" in ours.main:
        files[postfix_results.FILE] = filled("postfix/sender-checks.regexp")
        commands.append(install(postfix_results.FILE, folder / postfix_results.FILE))
    commands += edits(folder, others, new)
    files["apply.sh"] = script("Adds hamsift to Postfix.", commands)
    steps = ["To apply, start hamsift, then run {folder}/apply.sh and `postfix reload`."]
    if "hamsift/unix" in site.services.keys() - new.services.keys():
        removal.check_nothing_leads_to_hamsift(new)
        steps.append(REQUEUE)
    steps.append("To undo, run this command again with --undo and another folder, and apply that.")
    return Plan(files, steps, needs.notes)


def _undoing(
    site: Configuration, bare: Configuration, before: Configuration, ours: Configuration
) -> Plan:
    folder, new = site.folder, copy.deepcopy(bare)
    removal.take_out(ours.main, new.main, before.main, ", ")
    removal.take_out(ours.options, new.options, before.options, ",")
    removal.check_nothing_leads_to_hamsift(new)
    commands: list[str | list[object]] = [*edits(folder, site, new)]
    if not any(postfix_results.FILE in value for value in (new.main | new.options).values()):
        commands.append(["rm", "-f", folder / postfix_results.FILE])
    # The copy is kept, but under another name, so that the next setup makes a fresh one.
    kept = shlex.quote(str(folder / COPY))
    commands.append(f"test ! -d {kept} || mv -T --backup=numbered {kept} {kept}.undone")
    notes = [
        f"{key} was not known before hamsift; point it back at Dovecot before you reload."
        for key in ("virtual_transport", "mailbox_transport")
        if key in ours.main and key not in new.main
    ]
    steps = ["To take hamsift out, run {folder}/apply.sh and `postfix reload`.", REQUEUE]
    return Plan({"apply.sh": script("Takes hamsift out of Postfix.", commands)}, steps, notes)
