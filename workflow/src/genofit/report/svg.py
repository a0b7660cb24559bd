"""A figure as a small SVG, which serves both as a file and within the page."""

import io
import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import matplotlib
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

SVG = "http://www.w3.org/2000/svg"
NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
LONG_DECIMALS = re.compile(r"(\.\d\d)\d+")
ElementTree.register_namespace("", SVG)
ElementTree.register_namespace("xlink", "http://www.w3.org/1999/xlink")


def to_svg(figure: Figure, salt: str) -> str:
    """`salt` must differ among the figures of a page, which share one space of IDs."""
    drawn = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": salt}):
        FigureCanvasSVG(figure).print_svg(drawn, metadata=NO_METADATA)
    root = ElementTree.fromstring(drawn.getvalue())
    _shrink(root)
    return ElementTree.tostring(root, encoding="unicode")


def _shrink(element: Element) -> None:
    """matplotlib's own SVG is over three times as large, and 50 traits must fit in 10 MB."""
    children = []
    for child in element:
        _shrink(child)
        is_bare_group = child.tag == f"{{{SVG}}}g" and set(child.attrib) <= {"id"}
        children += list(child) if is_bare_group else [child]
    element[:], element.tail = children, None
    if children:
        element.text = None
    attributes = element.attrib
    if attributes.get("transform", "").startswith("rotate(-0 "):
        del attributes["transform"]
    for name in attributes.keys() & {"x", "y"}:
        attributes[name] = LONG_DECIMALS.sub(r"\1", attributes[name])
    if "style" in attributes:
        style = attributes["style"].replace("'DejaVu Sans'", "Arial,sans-serif")
        attributes["style"] = style.replace(": ", ":").replace("; ", ";")
    if "d" in attributes:
        # A marker's shape has an ID, and is too small for coarse rounding.
        attributes["d"] = _short_path(attributes["d"], 2 if "id" in attributes else 1)


def _short_path(path: str, decimals: int) -> str:
    """Rounded, and with level and upright lines given by one coordinate."""
    steps = []
    last: list[str] = []
    for command, numbers in re.findall(r"([MLQCz])([^MLQCz]*)", path):
        point = [f"{round(float(number), decimals):g}" for number in numbers.split()]
        if command != "L" or not last:
            steps.append(command + " ".join(point))
        elif point[1] != last[1]:
            steps.append(f"V{point[1]}" if point[0] == last[0] else f"L{point[0]} {point[1]}")
        elif point[0] != last[0]:
            steps.append(f"H{point[0]}")
        last = point[-2:]
    return "".join(steps)
