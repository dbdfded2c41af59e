"""LMTP (RFC 2033): SMTP with another greeting, and a reply for each recipient."""

from hamsift.inlets.smtp.server import SmtpServer
from hamsift.outlets.base import Reply


class LmtpServer(SmtpServer):
    greetings = ("LHLO",)

    async def smtp_LHLO(self, hostname: str) -> None:  # noqa: N802
        await self.smtp_EHLO(hostname)

    def _final_reply(self, replies: list[Reply]) -> str:
        return "\r\n".join(map(str, replies))
