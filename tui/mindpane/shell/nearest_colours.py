"""Show a theme faithfully in a terminal with 256 colours, as many are over SSH or in tmux."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import dist

from rich.color import Color as RichColor
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter

_CUBE_START, _CUBE_LEVELS = 16, (0, 95, 135, 175, 215, 255)
_GREYS_START, _GREY_LEVELS = 232, range(8, 239, 10)


class NearestColours(LineFilter):
    """Map colours to the nearest of 256. Rich's own rounding turns slate grey into navy or teal.

    It also applies the `others` filters, because Textual builds each line again for every filter.
    """

    def __init__(self, others: Callable[[], Sequence[LineFilter]]) -> None:
        super().__init__()
        self._others = others

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        for other in self._others():
            segments = other.apply(segments, background)
        return [Segment(text, style and _rounded(style)) for text, style, _ in segments]


@lru_cache(maxsize=1024)
def _rounded(style: Style) -> Style:
    return style + Style.from_color(_nearest(style.color), _nearest(style.bgcolor))


@lru_cache(maxsize=1024)
def _nearest(colour: RichColor | None) -> RichColor | None:
    if colour is None or (wanted := colour.triplet) is None:
        return colour
    red, green, blue = (min(range(6), key=lambda n: abs(_CUBE_LEVELS[n] - c)) for c in wanted)
    choices = {_GREYS_START + n: (level,) * 3 for n, level in enumerate(_GREY_LEVELS)}
    in_cube = _CUBE_LEVELS[red], _CUBE_LEVELS[green], _CUBE_LEVELS[blue]
    choices[_CUBE_START + 36 * red + 6 * green + blue] = in_cube
    return RichColor.from_ansi(min(choices, key=lambda number: dist(choices[number], wanted)))
