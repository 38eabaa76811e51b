"""A Markdown file: shown rendered, edited in place, and merged with edits made outside."""

import asyncio
import re
import time
from itertools import zip_longest
from typing import Any

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message

from mindpane.runtime.external_editor import edit_externally, while_suspended
from mindpane.widgets.dialogs import Choice, both_sides, choose
from mindpane.widgets.document import Block, Document, MarkdownBlock, markdown_blocks, text_blocks
from mindpane.widgets.draft_keeper import DraftKeeper
from mindpane.widgets.editor import Editor
from mindpane.widgets.text import Label, line
from mindpane_store import Store, StoreError
from mindpane_store.files.drafts import Draft
from mindpane_store.files.merge import merge
from mindpane_store.files.text_file import TextFile
from mindpane_store.text.parsing.front_matter import without_front_matter

# This comment ties a line to its source. Only the editor and "What's new" show it.
_FACT_MARK = re.compile(r" ?<!-- (?:fact|log) \S+ -->")
_SIDES = {"keep_both": "Keep both", "confirm": "Keep mine", "alternative": "Take theirs"}


_CONFLICT = "Conflict with an outside edit. Saving asks which to keep."


class _Unmergeable(Exception):
    pass


class NoteEditor(Vertical):
    """A view and editor of one file.

    While editing, `_base` is the saved text that typing began from.
    """

    DEFAULT_CSS = """
    NoteEditor {
        Editor { height: 1fr; padding: 0 1; background: $background; }
        #conflict { height: auto; max-height: 7; padding: 0 1; background: $warning 15%; }
    }
    """

    def __init__(self, store: Store, **options: Any) -> None:
        super().__init__(**options)
        self._store = store
        self.view, self.editor = Document(), Editor()
        self._caption, self._conflict = Label(classes="caption"), Label(id="conflict")
        self._merged, self._drafts = Label(classes="caption"), DraftKeeper(self)
        self._lock = asyncio.Lock()
        self.file: TextFile | None = None
        self.problem: StoreError | None = None
        self.template = self._advice = self._base = ""
        self.saved: str | None = None  # None while there is no file.
        self.editor.display = False

    def compose(self) -> ComposeResult:
        yield from (self._caption, self._merged, self._conflict, self.view, self.editor)

    def on_unmount(self) -> None:
        self._drafts.flush()

    @property
    def is_editing(self) -> bool:
        return self.editor.display

    @property
    def is_dirty(self) -> bool:
        return self.is_editing and self.editor.value != self._base

    async def show(
        self, file: TextFile, title: str, readers: str, advice: str, template: str
    ) -> None:
        """Show `file`, or bring it up to date if it is the one shown. `advice` is for no file."""
        async with self._lock:
            is_same = self.file is not None and self.file.path == file.path
            if not is_same:
                await asyncio.to_thread(self._drafts.flush)
            saved, draft, self.problem = await asyncio.to_thread(self._read, file, not is_same)
            self.file, self.saved, self._advice, self.template = file, saved, advice, template
            self.border_title = line(title)
            self._caption.show(readers)
            self.view.show(self._blocks(), keep_place=is_same)
            if draft:
                self._begin(draft.base, draft.text, focus=False)
            elif not is_same:
                self._close()
            if self.is_editing and not self.problem:
                self._merge_saved()

    def reveal_line(self, number: int) -> None:
        """Scroll to about where this line of the file is drawn."""
        for index, block in enumerate(self._blocks()):
            lines = block.text.count("\n") if isinstance(block, MarkdownBlock) else int(index > 0)
            if number <= lines:
                self.view.reveal(index)
                start, stop = self.view.span_of(index)
                self.view.reveal(index, max(0, (stop - start) * number // lines - 5))
                return
            number -= lines

    def edit(self) -> None:
        if not self.is_editing:
            self._begin(self.saved or "", self.template if self.saved is None else self.saved)
        self.screen.set_focus(self.editor)

    async def edit_outside(self) -> None:
        if self.problem or not self.file:
            raise self.problem or StoreError("no file is open")
        base = self._base if self.is_editing else self.saved or ""
        start = self.editor.value if self.is_editing else self.saved or self.template
        name = self.file.path.name
        text = while_suspended(self.app, lambda: edit_externally(start, name))
        if text == start and not self.is_dirty:
            self.notify("Nothing changed. An editor with its own window needs its --wait flag.")
            return
        self._begin(base, text)
        await self.save()

    async def save(self) -> None:
        while self.is_editing and not await self._try_saving():
            if not await self._settle_conflict():
                return

    def discard(self) -> None:
        self._keep_draft(None)
        self._close()

    def leave(self) -> None:
        """Close the editor unless it has unsaved typing, which stays as a draft."""
        if self.is_editing and not self.is_dirty:
            self._close()

    async def _try_saving(self) -> bool:
        async with self._lock:
            file, base, typed = self.file, self._base, self.editor.value

            def merged(current: str) -> str:
                if (result := merge(base, typed, current)).conflicts:
                    self.saved = current
                    raise _Unmergeable
                return result.text()

            if file and typed != base:
                try:
                    self.saved = await asyncio.to_thread(file.update, merged)
                except _Unmergeable:
                    self._merge_saved()
                    return False
                self._base = typed
                self.view.show(self._blocks(), keep_place=True)
                self.notify(f"Saved {file.path.name}.")
            if self.is_dirty:  # Typed while the save was under way.
                self._merge_saved()
            else:
                self.discard()
            return True

    async def _settle_conflict(self) -> bool:
        theirs = self.saved or ""
        result = merge(self._base, self.editor.value, theirs)
        if not result.conflicts:
            return True
        body = [block for conflict in result.conflicts for block in both_sides(*conflict)]
        choices = map(Choice, _SIDES, _SIDES.values())
        answer = await choose(self, "The same lines were also changed outside", body, *choices)
        if answer:
            result = merge(self._base, self.editor.value, theirs)  # Typing may have gone on.
            self._base = theirs
            self.editor.change_to(
                result.text(mine=answer != "alternative", theirs=answer != "confirm")
            )
            self._conflict.show("")
            self.view.show(self._blocks(), keep_place=True)
        return answer is not None

    def _mark_merged(self, merged: str) -> None:
        """Say where an outside edit was merged in, so that nobody saves it unseen."""
        pairs = zip_longest(self.editor.value.split("\n"), merged.split("\n"))
        if first := next((n for n, (old, new) in enumerate(pairs, 1) if old != new), 0):
            text = (
                f"◆ An outside edit was merged in at {time.strftime('%H:%M')}, from line {first}."
            )
            self._merged.show(line(text, "$text-accent"))

    def _merge_saved(self) -> None:
        # A file that has gone is no reason to empty the editor.
        theirs = self._base if self.saved is None else self.saved
        result = merge(self._base, self.editor.value, theirs)
        if result.conflicts:
            first = result.conflicts[0]
            lines = [
                line(_CONFLICT, "bold $text-warning"),
                line(f"Yours: {first.mine or '(deleted)'}"),
                line(f"On disk: {first.theirs or '(deleted)'}"),
            ]
            self._conflict.show(Content("\n").join(lines))
            return
        self._conflict.show("")
        if theirs != self._base:
            self._mark_merged(result.text())
        self._base = theirs
        self.editor.change_to(result.text())
        self._note_typing()

    def on_text_area_changed(self, event: Message) -> None:
        event.stop()
        self._note_typing()

    def _note_typing(self) -> None:
        if self.is_editing:
            self.border_subtitle = "editing · unsaved" if self.is_dirty else "editing"
            self._keep_draft(Draft(self._base, self.editor.value) if self.is_dirty else None)

    def _keep_draft(self, draft: Draft | None) -> None:
        if self.file:
            self._drafts.keep(self._store.draft(self.file.path), draft)

    def _begin(self, base: str, text: str, *, focus: bool = True) -> None:
        self._base, self.editor.value = base, text
        self._merged.show("")
        had_focus = self.view.has_focus
        self.view.display, self.editor.display = False, True
        if focus or had_focus:
            self.screen.set_focus(self.editor)
        self._note_typing()
        self.refresh_bindings()

    def _close(self) -> None:
        had_focus = self.editor.has_focus
        self.view.display, self.editor.display = True, False
        self.border_subtitle = ""
        self._merged.show("")
        self._conflict.show("")
        if had_focus:
            self.screen.set_focus(self.view)
        self.refresh_bindings()

    def _read(
        self, file: TextFile, with_draft: bool
    ) -> tuple[str | None, Draft | None, StoreError | None]:
        try:
            text = file.read()
            draft = self._store.draft(file.path).load() if with_draft else None
        except StoreError as problem:
            return None, None, problem
        return text if text or file.exists() else None, draft, None

    def _blocks(self) -> list[Block]:
        if self.problem:
            return text_blocks(f"\n{self.problem}", "warning")
        if self.saved and self.saved.strip():
            is_prose = self.file and self.file.path.suffix.lower() in (".md", ".mdc", "")
            body = without_front_matter(self.saved) if is_prose else ""
            verbatim = self.saved.removesuffix(body).rstrip("\n")
            head = text_blocks(f"\n{verbatim}\n" if verbatim else "", "muted" if is_prose else "")
            return [*head, *markdown_blocks(_FACT_MARK.sub("", body))]
        preview = text_blocks(self.template, "muted") if self.saved is None else []
        return text_blocks(f"\n{self._advice}\n") + preview
