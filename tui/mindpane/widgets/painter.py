"""Turn text and Markdown into lines, in the colours of the theme."""

import re
from collections.abc import Iterator
from typing import Any

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from rich.theme import Theme
from textual.app import App
from textual.color import Color
from textual.strip import Strip

from mindpane.presentation.sanitize import sanitize

DIFF_STYLES = {"+": "success", "-": "error", "@": "muted", "*": "bold"}
_CHUNK = 1200
_LONGEST_CHUNK = 16_000
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")


class Painter:
    """Draws text as muted, primary, accent, success, warning, error, or in Rich's styles."""

    def __init__(self, app: App[Any]) -> None:
        variables = app.theme_variables
        paper = Color.parse(variables["background"])
        ink = Color.parse(variables["foreground"])
        colours = {
            name: (paper + Color.parse(variables[f"text-{name}"])).hex6
            for name in ("primary", "accent", "success", "warning", "error")
        }
        muted, primary = paper.blend(ink, 0.68).hex6, colours["primary"]
        self._code_background = paper.blend(ink, 0.07).hex6
        self._code_theme = "github-dark" if app.current_theme.dark else "default"
        markdown = {
            **{f"h{level}": f"bold {primary}" for level in range(2, 7)},
            "h1": f"bold underline {primary}",
            "code": colours["accent"],
            "block_quote": f"italic {muted}",
            "item.bullet": primary,
            "item.number": primary,
            "link": primary,
            "link_url": f"underline {muted}",
            "hr": muted,
            "table.border": muted,
            "table.header": "bold",
        }
        styles = colours | {"muted": muted} | {f"markdown.{k}": v for k, v in markdown.items()}
        self._console = Console(
            theme=Theme(styles),
            color_system="truecolor",
            markup=False,
            emoji=False,
            highlight=False,
        )
        self._last_chunks: dict[tuple[str, int], list[Strip]] = {}

    def lines(self, renderable: RenderableType, width: int) -> list[Strip]:
        options = self._console.options.update(width=max(4, width), height=None)
        return [Strip(line) for line in self._console.render_lines(renderable, options, pad=False)]

    def text(self, text: str, width: int, style: str = "") -> list[Strip]:
        return self.lines(Text(sanitize(text), style, tab_size=4), width)

    def markdown(self, text: str, width: int) -> list[Strip]:
        """Draw Markdown. Chunks are cached, so a growing reply redraws only its last one."""
        lines: list[Strip] = []
        known, self._last_chunks = self._last_chunks, {}
        for chunk in markdown_chunks(text):
            drawn = known.get((chunk, width)) or self._draw_chunk(chunk, width)
            self._last_chunks[chunk, width] = drawn
            lines += ([Strip([])] if lines else []) + drawn
        return lines

    def _draw_chunk(self, text: str, width: int) -> list[Strip]:
        from mindpane.widgets.markdown import Prose

        lines = self.lines(Prose(text, self._code_theme, self._code_background), width)
        while lines and not lines[0].text:
            del lines[0]
        return lines


def restyled(line: Strip, start: int, stop: int | None, style: Style) -> Strip:
    """Return a line with a style laid over the characters from `start` to `stop`."""
    begin, end = cell_len(line.text[:start]), cell_len(line.text[:stop])
    middle = Segment.apply_style(line.crop(begin, end), post_style=style)
    return Strip.join([line.crop(0, begin), Strip(middle), line.crop(end)])


def markdown_chunks(text: str) -> Iterator[str]:
    """Split between top-level blocks. A huge block is split anyway, and its fence reopened."""
    chunk: list[str] = []
    length, fence, opening = 0, "", ""
    for line in re.findall(rf"[^\n]{{1,{_LONGEST_CHUNK}}}\n?|\n", text):
        between_blocks = not fence and chunk and not chunk[-1].strip() and line[0] not in " \t\n"
        if (between_blocks and length > _CHUNK) or length >= _LONGEST_CHUNK:
            yield "".join(chunk)
            chunk, length = [opening] if fence else [], 0
        if match := _FENCE.match(line):
            if not fence:
                fence, opening = match[1], line[:80].rstrip("\n") + "\n"
            elif line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
        chunk.append(line)
        length += len(line)
    if chunk:
        yield "".join(chunk)
