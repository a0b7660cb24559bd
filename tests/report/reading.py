"""Reading the page as a person does: by its text and its pixels."""

import io

import numpy as np
from PIL import Image, ImageColor

from genofit.report.canvas import COLOURS


def section(page, trait):
    names = page.locator(".trait > summary h2").all_text_contents()
    return page.locator(".trait").nth(names.index(trait))


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


def table_rows(table):
    script = "t => [...t.querySelectorAll('tbody tr')].map(r => [...r.cells].map(c => c.innerText))"
    return table.evaluate(script)


def numbers(*texts):
    words = " ".join(texts).replace("−", "-").replace(",", "").replace("NA", "nan").split()
    return [float(word) for word in words if word != "to"]


def pixels(element):
    return np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("RGB"), int)


def ink(element, colour=COLOURS[0]):
    """Where a model's colour is drawn."""
    return np.abs(pixels(element) - ImageColor.getrgb(colour)).max(axis=2) < 40


def point_at_highest_drop(page, figure, colour=COLOURS[0]):
    """Moves the mouse to the tallest bar of the lower panel, and gives the lines that appear."""
    drawn = ink(figure, colour)
    lower = drawn[int(0.55 * len(drawn)) :]
    top = lower[lower.any(axis=1).argmax()]
    figure.hover(position={"x": float(np.median(np.flatnonzero(top))), "y": 0.7 * len(drawn)})
    assert page.locator("#tip").is_visible()
    return page.locator("#tip").inner_text().splitlines()


def text_astray(page):
    """Labels that leave their figure or lie on one another."""
    return page.evaluate("""() => [...document.querySelectorAll(".drawing svg")].flatMap(svg => {
        const frame = svg.getBoundingClientRect(), slack = 2.5;
        const labels = [...svg.querySelectorAll("text")]
            .map(text => [text.textContent, text.getBoundingClientRect()]);
        const outside = a => a.left < frame.left - slack || a.right > frame.right + slack
            || a.top < frame.top - slack || a.bottom > frame.bottom + slack;
        const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > slack
            && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > slack;
        return labels
            .filter(([, a]) => outside(a) || labels.some(([, b]) => a !== b && meet(a, b)))
            .map(([text]) => text);
    })""")


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
