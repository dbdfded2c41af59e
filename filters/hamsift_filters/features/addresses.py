"""The owners of the hosts in links and mail addresses."""

from hamsift_filters.message.hosts import link_host, mail_host, owner

domain = owner


def link_domain(target: str) -> str:
    return owner(link_host(target))


def mail_domain(mailbox: str) -> str:
    return owner(mail_host(mailbox))
