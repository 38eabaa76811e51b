"""The profile's pictures. Each level has its own glyph, so they read without colour too."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date, timedelta

from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from mindpane.presentation.formatting import compact
from mindpane.presentation.usage import dollars
from mindpane.widgets.text import MUTED, line
from mindpane_store.activity.usage.report import Total

Activity = Counter[tuple[date, int]]

_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_LEVELS = (
    ("·", "$foreground 35%"),
    ("▪", "$success 60%"),
    ("▪", "$success"),
    ("■", "$success 75%"),
    ("■", "$success"),
)
_MARGIN = 4
_COLUMNS = " ▁▂▃▄▅▆▇█"
_SCALE, _INK = 7, "$text-primary"


class Chart(Widget):
    """A chart that is drawn again whenever its size changes."""

    DEFAULT_CSS = "Chart { padding: 0 1; text-wrap: nowrap; }"

    def __init__(self, title: str, id: str) -> None:
        super().__init__(id=id, classes="box")
        self.border_title = title
        self._draw: Callable[[Size], Content] = lambda size: Content()

    def show(self, draw: Callable[[Size], Content]) -> None:
        self._draw = draw
        self.refresh()

    def render(self) -> Content:
        return self._draw(self.size)


def _cell(count: int, most: int, width: int) -> Content:
    glyph, style = _LEVELS[-(-count * (len(_LEVELS) - 1) // most) if count > 0 else 0]
    return Content.styled(glyph.ljust(width), style)


def _grid(heading: str, rows: list[list[Content]]) -> Content:
    lines = [Content.styled(" " * _MARGIN + heading, MUTED)]
    lines += (
        Content.assemble((day.ljust(_MARGIN), MUTED), *row)
        for day, row in zip(_DAYS, rows, strict=True)
    )
    return Content("\n").join(lines)


def calendar(activity: Activity, today: date, width: int) -> Content:
    """Draw activity with a column for each week, as many as fit up to the last with data."""
    by_day: Counter[date] = Counter()
    for (day, _), count in activity.items():
        by_day[day] += count
    weeks, most = max(1, min(53, (width - _MARGIN) // 2)), max(by_day.values(), default=1)
    today = _last_shown(by_day, today, 7 * weeks)
    mondays = [
        today - timedelta(days=today.weekday(), weeks=back) for back in reversed(range(weeks))
    ]
    heading = ""
    for column, monday in enumerate(mondays[:-1]):
        if monday.day <= 7:
            heading = heading.ljust(2 * column) + f"{monday:%b}"
    days = [[monday + timedelta(weekday) for monday in mondays] for weekday in range(7)]
    return _grid(
        heading, [[_cell(by_day[day], most, 2) for day in row if day <= today] for row in days]
    )


def heatmap(activity: Activity, width: int) -> Content:
    cells: Counter[tuple[int, int]] = Counter()
    for (day, hour), count in activity.items():
        cells[day.weekday(), hour] += count
    size, most = max(1, min(3, (width - _MARGIN) // 24)), max(cells.values(), default=1)
    heading = "".join(str(hour).ljust(6 * size) for hour in range(0, 24, 6))
    return _grid(
        heading, [[_cell(cells[day, hour], most, size) for hour in range(24)] for day in range(7)]
    )


def skill_bars(usage: Mapping[str, int], size: Size) -> Content:
    ranked = sorted(usage.items(), key=lambda item: -item[1])[: size.height]
    if not ranked:
        return line("None used yet. See /skills.", MUTED)
    return _bars([(name, count, f"{count:,}") for name, count in ranked], size.width)


def shares(totals: Sequence[Total], size: Size) -> Content:
    """Draw a bar for each agent, project or model, labelled with the last part of its name."""
    if not totals:
        return line("None on record yet.", MUTED)
    rows = [
        (t.key.rpartition("/")[2] or "none", t.usage.total, compact(t.usage.total), dollars(t))
        for t in totals[: size.height]
    ]
    cost = max(len(row[3]) for row in rows)
    return _bars([(a, b, f"{tokens:>6} {usd:>{cost}}") for a, b, tokens, usd in rows], size.width)


def columns(days: Sequence[Total], today: date, size: Size) -> Content:
    """Draw the time that has data. If its days do not fit, a column stands for several."""
    if not days:
        return line("Each agent's tokens show here, once /sources has added its history.", MUTED)
    by_day = {date.fromisoformat(total.key): total.usage.total for total in days if total.key}
    span, height = max(1, (size.width - _SCALE) // 2), max(1, size.height - 1)
    last = _last_shown(by_day, today, span)
    age = (last - min(by_day, default=last)).days
    each, room = age // span + 1, 2 * span
    span = age // each + 1 if each > 1 else span  # Fewer, wider columns leave none blank.
    counts, thickness = [0] * span, room // span - 1
    for day, count in by_day.items():
        counts[-1 - (last - day).days // each] += count
    steps, most = len(_COLUMNS) - 1, max(1, *counts)
    heights = [-(-count * steps * height // most) for count in counts]
    rows = (
        Content.assemble(
            ((compact(most) if row == height - 1 else "").ljust(_SCALE), MUTED),
            (" ".join(_glyph(h - row * steps) * thickness for h in heights), _INK),
        )
        for row in reversed(range(height))
    )
    end = "today" if last == today else f"{last:%-d %b %Y}"
    start = f"{last - timedelta(span * each - 1):%-d %b}" + (
        f" · {each} days each" if each > 1 else ""
    )
    axis = f"{start} ".ljust((thickness + 1) * span - 1 - len(end)) + end
    return Content("\n").join([*rows, Content.styled(" " * _SCALE + axis, MUTED)])


def _glyph(eighths: int) -> str:
    return _COLUMNS[max(0, min(len(_COLUMNS) - 1, eighths))]


def _last_shown(days: Collection[date], today: date, room: int) -> date:
    """Return the day that a chart ends on: today, unless that would push data out of it."""
    first, last = min(days, default=today), max(days, default=today)
    return max(today, last) if (today - first).days < room else last


def _bars(rows: Sequence[tuple[str, int, str]], width: int) -> Content:
    """Draw a bar for each row of a name, a size and a caption."""
    names = min(width // 2, max(line(name).cell_length for name, _, _ in rows))
    room = max(1, min(120, width - names - 2 - max(len(caption) for _, _, caption in rows)))
    most = max(1, *(size for _, size, _ in rows))
    return Content("\n").join(
        Content.assemble(
            line(name).truncate(names, ellipsis=True, pad=True),
            (f" {'━' * max(1, size * room // most):{room}} ", _INK),
            (caption, MUTED),
        )
        for name, size, caption in rows
    )
