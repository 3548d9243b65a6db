"""Sphinx's settings for the manual's site."""

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

project = html_title = "libpsolveraccel"
extensions = ["myst_parser"]
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
highlight_language = "none"
html_theme = "furo"
html_show_copyright = False
html_math_renderer = "mathml"


def write_formula(writer: HTML5Translator, node: nodes.Element) -> None:
    """Browsers show MathML with no script, so the site works on a cluster with no internet."""
    display = "block" if isinstance(node, nodes.math_block) else "inline"
    writer.body.append(convert(node.astext(), display=display))
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
