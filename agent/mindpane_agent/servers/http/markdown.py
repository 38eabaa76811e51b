"""Render Markdown as HTML for the Memory page, hiding nothing that a model would read."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin
from mdit_py_plugins.gfm_autolink import gfm_autolink_plugin

_DATED = re.compile(r'(<li data-line="\d+" dir="auto">)(\d{4}-\d\d-\d\d): ')
# A web or mail address, or a path. Browsers skip spaces and controls, and read `\` as `/`.
_CLICKABLE = re.compile(r"(?i)(?:https?://|mailto:)\S|(?![/\\]{2}|#)[^:\x00-\x20]+\Z")
_VERBATIM_ELEMENT = re.compile(r"(?is)<(pre|code|kbd|samp|tt)\b[^<>]*>.{0,2000}?</\1>")
_UNDERSCORES_IN_A_PATH = re.compile(r"(?<=/)_+|__\w+__(?=[./]\w)")
_SHOWN_AS_TYPED = "front_matter", "html_block", "definition", "unused_footnote"


class _Parser(MarkdownIt):
    """A Markdown parser that keeps every address as typed. The renderer decides which to link."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


def render(text: str) -> str:
    """Return the HTML. Each block has its first line in `data-line`, for keeping the place."""
    env: dict[str, Any] = {}
    tokens = _PARSER.parse(text, env)
    lines, is_in_place = re.split(r"\r\n?|\n", text), True
    for token in tokens:
        is_in_place &= token.type != "footnote_block_open"  # Footnotes were moved to the end.
        if token.type in _SHOWN_AS_TYPED and token.map:
            token.content = "\n".join(lines[slice(*token.map)]).rstrip()
        _annotate(token, is_in_place)
        _show_addresses(token.children or [])
    html: str = _PARSER.renderer.render(tokens, _PARSER.options, env)
    return _DATED.sub(r"\1<time>\2</time> ", html)


def _annotate(token: Token, is_in_place: bool) -> None:
    if token.map and token.type != "inline" and is_in_place:
        token.attrs.update({"data-line": token.map[0], "dir": "auto"})
    if token.type.startswith("heading"):  # The page's own title is the h1.
        if token.nesting > 0 and token.tag == "h6":
            token.attrs["class"] = "smallest"
        token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
    if style := token.attrs.pop("style", None):  # The security policy allows no inline style.
        token.attrs["align"] = str(style).removeprefix("text-align:")


def _show_addresses(inline: list[Token]) -> None:
    """Give each link's end its address, unless the link's text is that address."""
    opening = Token("link_open", "a", 1)
    for index, token in enumerate(inline):
        if token.type == "link_open":
            opening = token
        elif token.type == "link_close":
            is_bare = opening.info == "auto" or inline[index - 1].content == opening.attrs["href"]
            token.content = "" if is_bare and "title" not in opening.attrs else _address(opening)
            if is_bare and (after := inline[index + 1 : index + 2]):
                _keep_last_underscores(opening, inline[index - 1], after[0])


def _keep_last_underscores(link: Token, text: Token, after: Token) -> None:
    """Give a bare address such as `…/__main__` the underscores that were taken for punctuation."""
    if after.type == "text" and "_" in text.content and (end := re.match("_+", after.content)):
        link.attrs["href"] = f"{link.attrs['href']}{end[0]}"
        text.content, after.content = text.content + end[0], after.content[end.end() :]


def _address(token: Token) -> str:
    address, title = token.attrs.get("href") or token.attrs.get("src"), token.attrs.get("title")
    shown = f'{address or ""} "{title}"' if title else str(address or "")
    return f' <span class="address">({escape(shown)})</span>'


def _anchor(address: object) -> str:
    if not _CLICKABLE.match(str(address)):
        return "<a>"
    return f'<a href="{escape(str(address))}" target="_blank" rel="noreferrer">'


def _draw(renderer: Any, tokens: Sequence[Token], index: int, *_: object) -> str:
    token = tokens[index]
    match token.type:
        case "link_open":
            return _anchor(token.attrs["href"])
        case "link_close":
            return f"</a>{token.content}"
        case "image":  # Nothing is loaded, so an image is a link to it.
            return f"image: {escape(token.content)}{_address(token)}"
        case "html_inline":
            return f'<code class="source">{escape(token.content)}</code>'
    return f'<pre class="source"{renderer.renderAttrs(token)}>{escape(token.content)}</pre>\n'


def _keep_verbatim(state: StateInline, silent: bool) -> bool:
    """Take a `<code>` element, or the underscores of a path, without reading them as Markdown."""
    is_element = state.src[state.pos] == "<"
    pattern = _VERBATIM_ELEMENT if is_element else _UNDERSCORES_IN_A_PATH
    if not (found := pattern.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("html_inline" if is_element else "text", "", 0).content = found[0]
    state.pos = found.end()
    return True


def _keep_unused_footnotes(state: StateCore) -> None:
    """Replace each footnote that would be dropped with a block that shows it as typed."""
    numbers = state.env.get("footnotes", {}).get("refs", {})
    opened = [token for token in state.tokens if token.type == "footnote_reference_open"]
    last = {token.meta["label"]: token for token in opened}
    kept, depth = list[Token](), 0
    for token in state.tokens:
        if depth:
            depth += token.nesting
        elif token.type == "footnote_reference_open" and (
            numbers[f":{token.meta['label']}"] < 0 or token is not last[token.meta["label"]]
        ):
            kept.append(Token("unused_footnote", "pre", 0, map=token.map, block=True))
            depth = 1
        else:
            kept.append(token)
    state.tokens = kept


def _parser() -> MarkdownIt:
    options = {"html": True, "breaks": True, "tasklists": True, "alerts": True}
    parser = _Parser("js-default", options | {"inline_definitions": True})
    parser.use(front_matter_plugin).use(gfm_autolink_plugin).use(footnote_plugin, inline=False)
    parser.inline.ruler.before("emphasis", "verbatim", _keep_verbatim)
    parser.core.ruler.before("footnote_tail", "unused_footnotes", _keep_unused_footnotes)
    for kind in (*_SHOWN_AS_TYPED, "link_open", "link_close", "image", "html_inline"):
        parser.add_render_rule(kind, _draw)
    return parser


_PARSER = _parser()
