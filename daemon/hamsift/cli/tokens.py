"""`hamsift token` creates, lists, replaces and revokes named tokens."""

from argparse import ArgumentParser, Namespace

from hamsift.access import named
from hamsift.access.roles import Role
from hamsift.cli import flags
from hamsift.cli.output import print_json, print_table, warn
from hamsift.core.times import format_moment
from hamsift.features import open_view
from hamsift.settings import Settings
from hamsift.system.errors import UserError


def declare_token(command: ArgumentParser) -> None:
    flags.runs(command, token, "create ann --role helpdesk", "list")
    actions = command.add_subparsers(dest="action", required=True, metavar="ACTION", help="one of:")
    for name, summary, example in (
        ("create", "make a token, and print it this once", "ann --role helpdesk"),
        ("list", "show each token's name and role", ""),
        ("replace", "make a new token in place of the old, which stops working", "ann"),
        ("revoke", "stop a token from working, and end its sessions", "ann"),
    ):
        action = actions.add_parser(name, help=summary, description=summary)
        flags.runs(action, token, example)
        if name == "list":
            flags.add_json(action)
        else:
            action.add_argument("name", metavar="NAME", help="the person or program that holds it")
        if name in ("create", "replace"):
            action.add_argument(
                "--role",
                type=str.lower,
                choices=[role.value for role in Role],
                required=name == "create",
                help="what the token may do",
            )


def token(args: Namespace, settings: Settings) -> None:
    if args.action == "list":
        _list(args, settings)
        return
    try:
        name = named.parse_name(args.name)
    except ValueError as error:
        raise UserError(f"{args.name[:100]!r}: {error}") from None
    if args.action == "revoke":
        named.revoke(settings, name)
        print(f"Revoked the token of {name}, and ended its sessions.")
        return
    # The token is alone on standard output, so that a script can keep it.
    if args.action == "create":
        print(named.create(settings, name, Role(args.role)), flush=True)
    else:
        print(named.replace(settings, name, args.role and Role(args.role)), flush=True)
    warn(f"this is the token of {name}; keep it now, since it cannot be shown again")


def _list(args: Namespace, settings: Settings) -> None:
    rows = named.listed(open_view(settings))
    if args.json:
        for row in rows:
            print_json(row._asdict())
    elif rows:
        lines = [[row.name, row.role, format_moment(row.time)] for row in rows]
        print_table([["name", "role", "made"], *lines])
    else:
        print("There are no named tokens. `hamsift token create NAME --role ROLE` makes one.")
