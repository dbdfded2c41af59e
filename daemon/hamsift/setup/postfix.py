"""Adds hamsift to a site's Postfix, or takes it out.

The shipped files say what hamsift needs. That is merged with what `postconf` shows: a list gains
a member, and any other value of the site's is left alone or, if it is in the way, named in an
error. Applying first copies the configuration, from which undoing learns what the site had.
"""

import copy
import re
import shlex
from pathlib import Path

from hamsift.settings import Address, Settings
from hamsift.setup.plan import Plan, reachable, script, word
from hamsift.setup.postconf import Configuration, edits, items, parameters, services
from hamsift.setup.shipped import filled
from hamsift.system.errors import UserError

COPY = "before-hamsift"
LISTS = ("smtpd_milters", "non_smtpd_milters", "virtual_alias_maps", "receive_override_options")
SUBMISSION = ("submission/inet", "submissions/inet", "smtps/inet", "587/inet", "465/inet")
# The last takes the place of the others behind postscreen.
INCOMING = ("smtp/inet", "25/inet", "smtpd/pass")
PICKUP = "pickup/unix"


def plan(settings: Settings, folder: Path, way: str | None, *, sendmail: bool, undo: bool) -> Plan:
    site = Configuration.read(folder)
    needs = _Needs(settings, site, way or _way(settings), sendmail=sendmail or undo)
    return _undoing(folder, site, needs.ours) if undo else _applying(folder, site, needs)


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
    """What hamsift needs of this site's Postfix, and what stands in the way."""

    def __init__(
        self, settings: Settings, site: Configuration, way: str, *, sendmail: bool
    ) -> None:
        self._settings, self._site = settings, site
        self.ours = Configuration()
        self.notes: list[str] = []
        self.conflicts: list[str] = []
        if way == "milter":
            self._milter(sendmail=sendmail)
        elif way == "lmtp":
            self._lmtp()
        else:
            self._content_filter()
        if way != "milter":
            self._outgoing()
        self._feedback_addresses()

    def _main(self, name: str, values: dict[str, str]) -> None:
        self.ours.main |= parameters(filled(f"postfix/{name}.main.cf", values))

    def _socket(self, key: str, text: str) -> str:
        address = reachable(key, text)
        if not address.path:
            return f"inet:{address}"
        # Relative to the queue, it is found from inside a chroot and from outside.
        queue = self._site.main.get("queue_directory", "/var/spool/postfix").rstrip("/")
        if not address.path.startswith(f"{queue}/"):
            self.notes.append(f"A service in a chroot cannot reach {address}; put it in {queue}.")
        return f"unix:{address.path.removeprefix(f'{queue}/')}"

    def _milter(self, *, sendmail: bool) -> None:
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
            # postconf cannot set an option that has a space in it.
            if key.endswith("/smtpd_milters") and value and "{" not in value + milter:
                self.ours.options[key] = milter
            elif key.endswith("/smtpd_milters"):
                self.notes.append(f"master.cf sets {key}, so that service does not use hamsift.")
        # With this common line, local mail reaches us too, and would be judged unless it is marked.
        inherits = re.search(r"\$[{(]?smtpd_milters\b", site.main.get("non_smtpd_milters", ""))
        if sendmail and not inherits:
            self._main("milter-pickup", {"inet:127.0.0.1:10030": milter})
        if sendmail or inherits:
            self._services("milter-pickup", {}, {PICKUP: PICKUP})
            if site.options.get(f"{PICKUP}/cleanup_service_name") not in (None, "hamsift-pickup"):
                way_out = "write out non_smtpd_milters" if inherits else "leave out --sendmail"
                self.conflicts.append(f"pickup has its own cleanup service; {way_out}")

    def _lmtp(self) -> None:
        socket = self._socket("lmtp.listen", self._settings.lmtp.listen)
        self._main("lmtp", {"inet:127.0.0.1:10029": socket})
        if "mailbox_transport" in self._site.main and "virtual_transport" not in self._site.main:
            self.ours.main["mailbox_transport"] = self.ours.main.pop("virtual_transport")

    def _content_filter(self) -> None:
        smtp = self._settings.smtp
        if smtp.next_hop_protocol != "smtp":
            raise UserError('a content filter needs smtp.next_hop_protocol = "smtp"')
        self._main("content-filter", {"[127.0.0.1]:10025": _hop("smtp.listen", smtp.listen)})
        self._way_back("smtp.next_hop", smtp.next_hop)
        filters = (
            self._site.main.get("content_filter"),
            *(self._site.options.get(f"{name}/content_filter") for name in INCOMING),
        )
        for theirs in filters:
            if theirs and not theirs.startswith("hamsift:"):
                self.conflicts.append(
                    f"Postfix has a content filter already ({theirs}), and can have only one; "
                    "set milter.listen to run hamsift beside it"
                )

    def _way_back(self, key: str, text: str) -> None:
        address = _tcp(key, text)
        if not re.fullmatch(r"127\.[\d.]+|::1|localhost", address.host):
            raise UserError(f"setting {key}: setup opens Postfix's port for it on loopback only")
        networks = "127.0.0.0/8" if address.host.startswith("127.") else "127.0.0.0/8,[::1]/128"
        self._services("content-filter", {"127.0.0.1:10026": str(address), "127.0.0.0/8": networks})
        for name, line in self._site.services.items():
            on_port = re.fullmatch(rf"(.*:)?{address.port}/inet", name)
            if on_port and "hamsift-cleanup" not in line:
                self.conflicts.append(f"master.cf has a service {name}; give {key} another port")

    def _outgoing(self) -> None:
        outgoing, site = self._settings.outgoing, self._site
        if not outgoing.listen:
            self.notes.append("outgoing.listen is not set, so hamsift cannot tell users' own mail.")
            return
        if outgoing.next_hop:
            self._way_back("outgoing.next_hop", outgoing.next_hop)
        else:
            self._way_back("smtp.next_hop", self._settings.smtp.next_hop)
        routed = {}
        for name in filter(site.services.__contains__, (*SUBMISSION, PICKUP)):
            theirs = site.options.get(f"{name}/content_filter") or site.main.get("content_filter")
            if theirs and not theirs.startswith("hamsift"):
                self.notes.append(f"{name} has its own content filter, so it is not routed.")
            elif name != PICKUP and not self._demands_login(name):
                self.notes.append(f"{name} is not routed, as it may take mail without a login.")
            else:
                routed[name] = PICKUP if name == PICKUP else "submission/inet"
        hop = _hop("outgoing.listen", outgoing.listen)
        self._services("outgoing", {"[127.0.0.1]:10028": hop}, routed)

    def _demands_login(self, service: str) -> bool:
        for key, value in self._site.options.items():
            if key.startswith(f"{service}/") and key.endswith("_restrictions"):
                rules = items(self._site.main.get(value[1:], "") if value[:1] == "$" else value)
                # A rule that can only refuse lets nobody in.
                deciding = [rule for rule in rules if not rule.startswith("reject_")]
                if deciding == ["permit_sasl_authenticated", "reject"]:
                    return True
        return False

    def _services(
        self, name: str, values: dict[str, str], models: dict[str, str] | None = None
    ) -> None:
        """Ours are taken whole. Each of the site's in `models` gets the routing of its example."""
        shipped = services(filled(f"postfix/{name}.master.cf", values))
        for key, line in shipped.items():
            if key not in (*SUBMISSION, PICKUP):
                self.ours.services[key] = line
        for theirs, example in (models or {}).items():
            for option, value in re.findall(r"-o (?!smtpd_)(\w+)=(\S*)", shipped[example]):
                self.ours.options[f"{theirs}/{option}"] = value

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


def _is_list(key: str) -> bool:
    return key.rpartition("/")[2] in LISTS


def _applying(folder: Path, site: Configuration, needs: _Needs) -> Plan:
    if needs.conflicts:
        raise UserError(needs.conflicts[0])
    ours, new = needs.ours, copy.deepcopy(site)
    new.services |= ours.services
    if "virtual_maps" in site.main:
        # Postfix's default, which `postconf -n` does not show.
        new.main.setdefault("virtual_alias_maps", "$virtual_maps")
    for wanted, table in ((ours.main, new.main), (ours.options, new.options)):
        for key, value in wanted.items():
            # A service with no option of its own has main.cf's.
            theirs = items(table.get(key, site.main.get(key.rpartition("/")[2], "")))
            members = dict.fromkeys([*theirs, value] if _is_list(key) else [value])
            table[key] = (", " if table is new.main else ",").join(members)
    main = "".join(f"{key} = {new.main[key]}\n" for key in ours.main)
    files = {"main.cf": f"# For hamsift. Each list includes what {folder}/main.cf had.\n{main}"}
    if ours.services or ours.options:
        lines = [line.replace(" -o ", "\n  -o ") for line in ours.services.values()]
        lines += [f"# postconf -P {key}={new.options[key]}" for key in ours.options]
        files["master.cf"] = "\n".join(["# For hamsift.", *lines, ""])
    # Against nothing, so that the script is the same before and after it has run.
    changes = Configuration(
        {key: new.main[key] for key in ours.main},
        ours.services,
        {key: new.options[key] for key in ours.options},
    )
    kept, originals = shlex.quote(str(folder / COPY)), shlex.quote(str(folder))
    saving = (
        f"test -d {kept} || install -Dp -m 644 -t {kept} {originals}/main.cf {originals}/master.cf"
    )
    commands: list[str | list[object]] = [saving, *edits(folder, Configuration(), changes)]
    files["apply.sh"] = script("Adds hamsift to Postfix.", commands)
    steps = [
        "To apply, start hamsift, then run {folder}/apply.sh and `postfix reload`.",
        "To undo, run this command again with --undo and another folder, and apply that.",
    ]
    return Plan(files, steps, needs.notes)


def _undoing(folder: Path, site: Configuration, ours: Configuration) -> Plan:
    has_copy = (folder / COPY).is_dir()
    before = Configuration.read(folder / COPY) if has_copy else Configuration()
    new = copy.deepcopy(site)
    new.services = {
        key: line
        for key, line in site.services.items()
        if key not in ours.services or "hamsift" not in line
    }
    _take_out(ours.main, new.main, before.main, ", ")
    _take_out(ours.options, new.options, before.options, ",")
    commands = edits(folder, site, new)
    if has_copy:
        commands.append(["rm", "-rf", folder / COPY])
    notes = [
        f"{key} was not known before hamsift; point it back at Dovecot before you reload."
        for key in ("virtual_transport", "mailbox_transport")
        if key in ours.main and key not in new.main
    ]
    steps = [
        "To take hamsift out, run {folder}/apply.sh and `postfix reload`.",
        "Then run `postsuper -r ALL`, so that queued mail forgets its content filter.",
    ]
    return Plan({"apply.sh": script("Takes hamsift out of Postfix.", commands)}, steps, notes)


def _take_out(
    ours: dict[str, str], now: dict[str, str], before: dict[str, str], comma: str
) -> None:
    """What the site has changed since stays as it is."""
    for key, value in ours.items():
        old = before.get(key)
        # The copy holds hamsift too if that was first added by hand.
        if old == value and re.search(r"hamsift|inet:|unix:|inline:", value):
            old = None
        if _is_list(key) and key in now:
            was_theirs = key.endswith("_options") and value in items(old or "")
            rest = [item for item in items(now[key]) if item != value or was_theirs]
            now[key] = comma.join(rest)
            if not rest and old is None:
                del now[key]
        elif now.get(key) == value:
            if old is None:
                del now[key]
            else:
                now[key] = old
