"""Which text in an HTML part is styled so that a reader cannot see it."""

from msgspec.structs import replace

from hamsift_filters.message.styles import Style, hiding_classes
from hamsift_filters.message.tags import Tag, classes

_MAX_DEPTH = 100


def apply_style_sheets(tags: list[Tag], sources: list[str]) -> bool:
    """Give tags the style of the classes that hide them, and tell whether there were any."""
    sheets = [sources[at] for at, tag in enumerate(tags) if tag.name == "style"]
    hiding = hiding_classes(
        "".join([sheet.partition(">")[2].rpartition("<")[0] for sheet in sheets])
    )
    if not hiding:
        return False
    styles = {
        source: hiding[name]
        for source in set(sources)
        if "class" in source or "CLASS" in source
        for name in classes(source)
        if name in hiding and "display" not in source
    }
    for at, source in enumerate(sources if styles else ()):
        if source in styles:
            tags[at] = replace(tags[at], style=_under(tags[at].style, styles[source]))
    return bool(styles)


def _under(inline: Style | None, of_class: Style) -> Style:
    if inline is None:
        return of_class
    tiny = of_class.tiny if inline.tiny is None else inline.tiny
    return replace(inline, removed=inline.removed or of_class.removed, tiny=tiny)


def hidden_runs(tags: list[Tag]) -> list[int]:
    """The positions of the tags that are followed by hidden text."""
    # Innermost last, above an element that is never closed.
    open_names = [""]
    # For each open element that has a style, what held outside it.
    outer: list[tuple[int, bool, bool, str, str, bool]] = []
    depth = styled_depth = 0
    removed = tiny = hidden = False
    colour, background = "black", "white"
    positions = []
    for at, tag in enumerate(tags):
        if (name := tag.closes) and (
            name == open_names[-1] or (not tag.opens and name in open_names)
        ):
            depth -= 1
            while open_names.pop() != name:
                depth -= 1
            while depth < styled_depth:
                styled_depth, removed, tiny, colour, background, hidden = outer.pop()
        if tag.opens and depth < _MAX_DEPTH:
            open_names.append(tag.name)
            depth += 1
            if (own := tag.style) is not None:
                outer.append((styled_depth, removed, tiny, colour, background, hidden))
                styled_depth, removed = depth, removed or own.removed
                tiny = tiny if own.tiny is None else own.tiny
                colour, background = own.colour or colour, own.background or background
                hidden = removed or tiny or colour in (background, "transparent")
        if hidden:
            positions.append(at)
    return positions
