"""The reader skips whatever cannot hide or reveal text, so no spelling may make it skip more."""

import random

import pytest

from hamsift_filters.message.markup import read_html

HIDING = [
    *("display:none", "visibility:hidden", "opacity:0", "font-size:0", "font:0/0 a"),
    *("color:white", "color:transparent", "background:black", "content-visibility:hidden"),
    *("margin-left:-2000px", "margin:0 0 0 4000px", "margin-left:300em", "text-indent:-9999px"),
    *("left:-9999px;position:absolute", "height:0;overflow:hidden", "max-width:0;overflow-x:clip"),
    *("clip:rect(0,0,0,0);position:fixed", "clip-path:inset(50%)", "-webkit-transform:scale(0)"),
]
REVEALING = ["visibility:visible", "visibility:initial", "animation:appear 1s", "all:initial"]
# Each picks the element in `page` below, and none of those around it.
SELECTORS = [
    *(".in", "div.in", "#it", ".out .in", ".out > *", "section div", "[id=it]", "i + div"),
    *(".empty ~ .in", ".absent, .in", "[title='a,b'], .out > .in", "section > :not(i)", ".ΑΣ.in"),
]


def spelled(word, chance, *ways):
    return "".join(
        chance.choice(ways)(letter) if letter.isalpha() and chance.random() < 0.2 else letter
        for letter in word
    )


def as_entities(value, chance):
    return "".join(f"&#{ord(char)};" if chance.random() < 0.2 else char for char in value)


def disguised(declarations, chance):
    def gap():
        return chance.choice(["", "", " ", "\n\t", "/**/", "/* ; } */"])

    def word(text):
        return gap() + spelled(text, chance, str.upper, lambda char: f"\\{ord(char):06x} ") + gap()

    pairs = (declaration.split(":") for declaration in declarations.split(";"))
    decoy = chance.choice(["", "font-family:'a;b';", "mso-a:b;;"])
    return decoy + ";".join(f"{word(name)}:{word(value)}" for name, value in pairs)


def page(declarations, chance, outer_style=""):
    """Style the word `inner` inline, by a sheet, or by a share of each."""
    blocks = [[], []]
    for declaration in declarations.split(";"):
        chance.choice(blocks).append(disguised(declaration, chance))
    inline, block = map(";".join, blocks)
    sheet = f"<sTyLe>/* a */{chance.choice(SELECTORS)}{{{block}}}</sTyLe>"
    style, classes, identity = (as_entities(value, chance) for value in (inline, "in ΑΣ", "it"))
    body = (
        f'<div>before</div><section class="{as_entities("out", chance)}" style="{outer_style}">'
        f'<i class=empty></i><div CLASS="{classes}" id="{identity}" sTyle="{style}"><b>inner</b>'
        "</div></section><div>after</div>"
    )
    source = chance.choice([sheet + body, body + sheet])
    return read_html(chance.choice(["", "<!doctype html>"]) + source, set())


@pytest.mark.parametrize("declarations", HIDING)
def test_hidden_text_is_found_however_its_style_is_spelled(declarations):
    for seed in range(60):
        read = page(declarations, random.Random(f"{declarations}{seed}"))
        assert (read.text(), read.hidden_text) == ("before\nafter", "inner"), seed


@pytest.mark.parametrize("declarations", REVEALING)
def test_revealed_text_is_found_however_its_style_is_spelled(declarations):
    for seed in range(60):
        read = page(declarations, random.Random(f"{declarations}{seed}"), "visibility:hidden")
        assert (read.text(), read.hidden_text) == ("before\ninner\nafter", ""), seed
