"""The page around a report's sections."""

import base64
import hashlib
from collections.abc import Sequence

from ... import __version__
from .markup import Markup, tag

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #192332; background: white; overflow-wrap: anywhere;
       max-width: 1080px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.8em; border-bottom: 1px solid #d5d9e0 }
h3 { margin-bottom: 0; font-size: 1em }
table { border-collapse: collapse }
th, td { padding: .2em 1.5em .2em 0; text-align: left; vertical-align: top }
th { min-width: 9em; font-weight: 600 }
figure { margin: 0; text-align: center; break-inside: avoid }
figcaption, footer, .legend { color: #556070; font-size: .85em }
footer { margin-top: 3em }
img, svg { max-width: 100%; height: auto }
.grid { display: grid; gap: .6em; margin: .6em 0 }
.large { grid-template-columns: repeat(auto-fill, minmax(280px, 1fr)) }
.small { grid-template-columns: repeat(6, 1fr) }
@media (max-width: 700px) { .small { grid-template-columns: repeat(3, 1fr) } }
.legend { margin: .3em 0 }
.legend span { display: inline-block; width: 9em; height: .8em; margin: 0 .6em; print-color-adjust: exact }
svg text { font-size: 12px; fill: #556070 }
svg line { stroke: #e1e4ea }
svg polyline { fill: none; stroke: #2364c8; stroke-width: 1.5 }
svg circle { fill: #2364c8 }
"""


def document(title: str, body: Sequence[Markup], style: str = "", script: str = "") -> str:
    """A page that may load nothing, and may run no script but this one."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"{_POLICY}; script-src 'sha256-{digest}'" if script else _POLICY
    scripts = [tag("script", Markup(script))] if script else []
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", Markup(_STYLE + style)),
    ]
    footer = tag("footer", f"Made by ShapePrior {__version__}, which is research software and not a medical device.")
    page = tag("html", tag("head", *head), tag("body", *body, footer, *scripts), lang="en")
    return f"<!DOCTYPE html>\n{page}\n"
