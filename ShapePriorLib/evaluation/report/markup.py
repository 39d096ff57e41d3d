"""HTML in which text stays text: everything is escaped unless `tag` made it."""

import base64
import html
import io
from collections.abc import Iterable, Sequence

from PIL import Image

_EMPTY_ELEMENTS = ("img", "input", "meta")


class Markup(str):
    """Text that is HTML already."""


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """An element. In an attribute's name, `_` stands for `-`, and a last one is dropped: `class_`, `aria_label`."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"' for key, value in attributes.items()
    )
    content = "".join(child if isinstance(child, Markup) else html.escape(str(child)) for child in children)
    return Markup(f"<{name}{pairs}>" + ("" if name in _EMPTY_ELEMENTS else f"{content}</{name}>"))


def figure(picture: Image.Image, caption: str, description: str) -> Markup:
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=90, subsampling=0)
    source = "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()
    image = tag("img", src=source, alt=f"{description}. {caption}", width=picture.width, height=picture.height)
    return tag("figure", image, tag("figcaption", caption))


def table(rows: Iterable[tuple[str, object]]) -> Markup:
    """Labelled values, without those that are empty."""
    return tag("table", *(tag("tr", tag("th", key, scope="row"), tag("td", value)) for key, value in rows if value))


def listing(headings: Sequence[str], rows: Iterable[Markup]) -> Markup:
    """A table of `tr` rows, which scrolls sideways if it is too wide."""
    head = tag("tr", *(tag("th", heading, scope="col") for heading in headings))
    return tag("div", tag("table", head, *rows), class_="listing")


def grid(figures: Iterable[Markup], size: str) -> Markup:
    return tag("div", *figures, class_=f"grid {size}")
