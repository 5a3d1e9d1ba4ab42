"""Draws a chart as SVG, with no script and nothing to fetch. All but the points take the colour of the page's text."""

from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from unskew.report.charts import INK, Axis, Chart, Level, Point, Style
from unskew.report.escaping import printable
from unskew.report.scales import Scale

WIDTH = 400
HEIGHT = 330
FONT_SIZE = 13
"""On a phone the chart shrinks to seven eighths, and this is still legible."""
LINE_HEIGHT = 17
LONGEST_LINE = 48
"""So many bold characters fit across a chart."""

_LEFT = 54
_RIGHT = WIDTH - 16
_TOP = 44
_BOTTOM = HEIGHT - 62
_MOST_CATEGORIES = 4
_CATEGORY_CHARACTERS = 42
_RING_RADIUS = 11
_DASHES = "5 4"
_QUIET = 0.75
_OUTLINES = {
    "circle": "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0z",
    "square": "M-4.5-4.5h9v9h-9z",
    "diamond": "M0-6L6 0 0 6-6 0z",
    "up": "M0-6L5.5 4.5H-5.5z",
    "down": "M0 6L5.5-4.5H-5.5z",
    "star": "M0-8L2-2.7 7.6-2.5 3.2 1 4.7 6.5 0 3.4-4.7 6.5-3.2 1-7.6-2.5-2-2.7z",
    "dot": "M-2.5 0a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0z",
}


def draw(chart: Chart) -> Element:
    """Gives an `<svg>` element, whose text alternative is the chart's finding."""
    svg = image(WIDTH, HEIGHT, chart.finding)
    x_scale, y_scale = _scales(chart)
    _draw_x_axis(svg, chart.x_axis, x_scale)
    _draw_y_axis(svg, chart.y_axis, y_scale)
    for level in chart.levels:
        _draw_level(svg, level, y_scale)
    for line in chart.lines:
        corners = " ".join(f"{x_scale.position(x)},{y_scale.position(y)}" for x, y in line)
        add(svg, "polyline", points=corners, fill="none", stroke=INK, stroke_opacity=0.55, stroke_width=1.5)
    for point in chart.points:
        _draw_intervals(svg, point, x_scale, y_scale)
    _draw_points(svg, chart.points, x_scale, y_scale)
    return svg


def image(width: int, height: int, alternative: str) -> Element:
    attributes = {
        "viewBox": f"0 0 {width} {height}",
        "width": str(width),
        "height": str(height),
        "role": "img",
        "aria-label": printable(alternative),
        "font-family": "system-ui, sans-serif",
        "font-size": str(FONT_SIZE),
        "fill": INK,
    }
    return Element("svg", attributes)


def symbol(style: Style) -> Element:
    """Gives one mark as a small `<svg>` element, for a key."""
    svg = Element("svg", {"viewBox": "-8 -8 16 16", "width": "16", "height": "16", "aria-hidden": "true"})
    add_mark(svg, style, 0, 0)
    return svg


def as_text(svg: Element) -> str:
    return tostring(svg, encoding="unicode")


def add(parent: Element, tag: str, text: str | None = None, **attributes: object) -> Element:
    """Adds a child. An underscore in an attribute's name stands for a hyphen."""
    child = SubElement(parent, tag, {name.replace("_", "-"): str(value) for name, value in attributes.items()})
    if text is not None:
        child.text = "\n".join(printable(line) for line in text.split("\n"))
    return child


def add_mark(parent: Element, style: Style, x: float, y: float, *, is_hollow: bool = False) -> Element:
    return add(
        parent,
        "path",
        d=_OUTLINES[style.shape],
        transform=f"translate({x} {y})",
        fill="none" if is_hollow else style.colour,
        stroke=style.colour,
        stroke_width=1.5 if is_hollow else 0.5,
    )


def shortened(text: str, most: int = LONGEST_LINE) -> str:
    """Fits a label into `most` characters, by leaving out its middle."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def _scales(chart: Chart) -> tuple[Scale, Scale]:
    """The axes reach far enough for every point, interval and line."""
    xs = [x for line in chart.lines for x, _ in line]
    if categories := chart.x_axis.categories:
        xs += [-0.25, len(categories) - 0.75]
    ys = [level.y for level in chart.levels]
    for point in chart.points:
        xs += [point.x, *(point.x_interval or ())]
        ys += [point.y, *(point.y_interval or ())]
        if point.chance is not None:
            ys.append(point.chance)
    return Scale.around(xs, _LEFT, _RIGHT), Scale.around(ys, _BOTTOM, _TOP)


def _draw_x_axis(svg: Element, axis: Axis, scale: Scale) -> None:
    ticks = _category_ticks(axis.categories) if axis.categories else scale.ticks(whole=axis.is_whole)
    for value, label in ticks.items():
        x = scale.position(value)
        add(svg, "path", d=f"M{x} {_TOP}V{_BOTTOM}", stroke=INK, stroke_opacity=0.12)
        add(svg, "text", label, x=x, y=_BOTTOM + LINE_HEIGHT, text_anchor="middle", opacity=_QUIET)
    add(svg, "path", d=f"M{_LEFT} {_BOTTOM}H{_RIGHT}", stroke=INK, stroke_opacity=0.5)
    y = HEIGHT - LINE_HEIGHT - 6
    add(svg, "text", shortened(axis.name), x=WIDTH - 2, y=y, text_anchor="end", font_weight=600)
    add(svg, "text", axis.hint, x=WIDTH - 2, y=y + LINE_HEIGHT, text_anchor="end", opacity=_QUIET)


def _category_ticks(categories: Sequence[str]) -> dict[float, str]:
    """Many names do not fit side by side. The key and the tooltips then tell them."""
    if len(categories) > _MOST_CATEGORIES:
        return {}
    room = _CATEGORY_CHARACTERS // len(categories)
    return {place: shortened(name, room) for place, name in enumerate(categories)}


def _draw_y_axis(svg: Element, axis: Axis, scale: Scale) -> None:
    """Its name stands above it, where it need not be turned."""
    for value, label in scale.ticks().items():
        y = scale.position(value)
        add(svg, "path", d=f"M{_LEFT} {y}H{_RIGHT}", stroke=INK, stroke_opacity=0.12)
        add(svg, "text", label, x=_LEFT - 6, y=round(y + 4, 1), text_anchor="end", opacity=_QUIET)
    add(svg, "path", d=f"M{_LEFT} {_TOP}V{_BOTTOM}", stroke=INK, stroke_opacity=0.5)
    add(svg, "text", shortened(axis.name), x=2, y=LINE_HEIGHT - 2, font_weight=600)
    add(svg, "text", axis.hint, x=2, y=2 * LINE_HEIGHT - 2, opacity=_QUIET)


def _draw_level(svg: Element, level: Level, scale: Scale) -> None:
    """The name of a dashed line stands below it and any other above, so that close lines keep their names apart."""
    y = scale.position(level.y)
    dashes = _DASHES if level.is_dashed else "1.5 3"
    add(svg, "path", d=f"M{_LEFT} {y}H{_RIGHT}", stroke=INK, stroke_opacity=_QUIET, stroke_dasharray=dashes)
    if level.is_dashed:
        add(svg, "text", level.name, x=_LEFT + 5, y=round(y + 13, 1), opacity=_QUIET)
    else:
        add(svg, "text", level.name, x=_RIGHT, y=round(y - 5, 1), text_anchor="end", opacity=_QUIET)


def _draw_intervals(svg: Element, point: Point, x_scale: Scale, y_scale: Scale) -> None:
    x = x_scale.position(point.x)
    y = y_scale.position(point.y)
    if point.x_interval:
        low, high = map(x_scale.position, point.x_interval)
        add(svg, "line", x1=low, x2=high, y1=y, y2=y, stroke=point.style.colour, stroke_opacity=_QUIET)
    if point.y_interval:
        low, high = map(y_scale.position, point.y_interval)
        add(svg, "line", x1=x, x2=x, y1=low, y2=high, stroke=point.style.colour, stroke_opacity=_QUIET)
    if point.chance is not None:
        dash = f"M{round(x - 11.5, 1)} {y_scale.position(point.chance)}h23"
        add(svg, "path", d=dash, stroke=point.style.colour, stroke_dasharray=_DASHES)


def _draw_points(svg: Element, points: Sequence[Point], x_scale: Scale, y_scale: Scale) -> None:
    """Points in one place hide each other, so they share a tooltip. The chosen one is drawn last, on top."""
    by_place: dict[tuple[float, float], list[Point]] = defaultdict(list)
    for point in sorted(points, key=lambda point: point.is_chosen):
        by_place[x_scale.position(point.x), y_scale.position(point.y)].append(point)
    for (x, y), together in sorted(by_place.items(), key=lambda place: place[1][-1].is_chosen):
        group = SubElement(svg, "g", {"class": "point", "pointer-events": "all"})
        add(group, "title", "\n\n".join(point.tooltip for point in reversed(together)))
        for point in together:
            add_mark(group, point.style, x, y, is_hollow=point.is_hollow)
        if together[-1].is_chosen:
            _mark_as_chosen(svg, x, y)


def _mark_as_chosen(svg: Element, x: float, y: float) -> None:
    """The word stands on the side that has more room."""
    group = SubElement(svg, "g", {"class": "chosen", "pointer-events": "none"})
    add(group, "circle", cx=x, cy=y, r=_RING_RADIUS, fill="none", stroke=INK, stroke_width=1.5)
    side, anchor = (1, "start") if x < (_LEFT + _RIGHT) / 2 else (-1, "end")
    label_x = round(x + side * _RING_RADIUS, 1)
    add(group, "text", "chosen", x=label_x, y=round(y - _RING_RADIUS, 1), text_anchor=anchor, font_weight=600)
