"""The page that compares hamsift with the filter in use, where the two disagreed."""

from hamsift.access.roles import Visitor
from hamsift.quality import shadow
from hamsift.service import Service
from hamsift.web.exchange import Fields, Page


async def show(service: Service, _fields: Fields, _visitor: Visitor) -> Page:
    standings = await service.read(shadow.standings)
    context = {
        "in_shadow": service.settings.shadow,
        "summary": shadow.summary(standings["all"]),
        "reviews": standings["all"].reviews,
        "rows": [(shadow.KINDS[kind], standing) for kind, standing in standings.items()],
        "days": shadow.DAYS,
        "least": shadow.LEAST_EFFECTIVE_REVIEWS,
    }
    return Page("shadow.html", context)
