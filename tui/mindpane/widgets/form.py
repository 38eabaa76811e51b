"""A form that merges outside edits field by field, and saves only what was changed."""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.message import Message
from textual.widgets import Input, TextArea

from mindpane.runtime.keys import action
from mindpane.runtime.workers import in_worker
from mindpane.widgets.dialogs import Choice, Dialog, both_sides, choose
from mindpane.widgets.draft_keeper import DraftKeeper
from mindpane.widgets.field_row import FieldRow, Options
from mindpane.widgets.fields import FormField, value_at
from mindpane.widgets.text import MUTED, Label, plain
from mindpane_store import StoreError
from mindpane_store.files.drafts import Draft, DraftFile

Values = dict[str, Any]
Save = Callable[[Values], object]


class Form(Vertical):
    """`save` runs in a thread with the changed values by key, and raises `StoreError` to refuse.

    With `whole` it gets every visible field. With `draft`, unsaved typing survives a quit.
    Call `load` with the saved values at first and after each change on disk.
    """

    DEFAULT_CSS = "Form { height: auto; }"
    BINDINGS = [
        action("edit"),
        action("save"),
        action("discard", "Discard"),
        Binding("up", "app.focus_previous", show=False),
        Binding("down", "app.focus_next", show=False),
    ]

    # Only for a form that no letter opens, or a stray sentence and its Enter would be saved.
    enter_saves = False

    class Edited(Message):
        """A field's text changed, or was refused."""

    class Saved(Message):
        pass

    def __init__(
        self,
        fields: Sequence[FormField],
        save: Save,
        *,
        draft: DraftFile | None = None,
        whole: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        # The form itself takes focus first, so that a stray key changes no field.
        self.can_focus = not whole
        self.rows = {field.key: FieldRow(field) for field in fields}
        self._save, self._whole, self._draft_file = save, whole, draft
        self._drafts = DraftKeeper(self)
        self._footnote, self._error = Label(), ""
        self._is_loaded = False

    def compose(self) -> ComposeResult:
        yield from self.rows.values()
        yield self._footnote

    def load(self, values: Mapping[str, Any]) -> None:
        if not self._is_loaded:
            self._is_loaded = True
            self._restore_draft()
        for key, row in self.rows.items():
            value = value_at(values, key)
            row.take(
                row.field.choices[0]
                if value is None and row.field.choices
                else row.field.text_of(value)
            )

    def text(self, key: str) -> str:
        """Return the text that a field holds now."""
        return self.rows[key].text

    def show_only(self, keys: Sequence[str]) -> None:
        for key, row in self.rows.items():
            row.display = key in keys

    def focus_first(self) -> None:
        next(row for row in self.rows.values() if row.display).input.focus()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return self.has_focus if action == "edit" else True

    def action_edit(self) -> None:
        self.focus_first()

    @in_worker
    async def action_save(self) -> None:
        rows = [r for r in self.rows.values() if r.display and (self._whole or r.is_dirty)]
        for row in rows:
            if row.theirs is not None and not await self._settle(row, row.theirs):
                return
        texts = {row: row.text for row in rows if self._whole or row.is_dirty}
        if not await asyncio.to_thread(self._try_saving, texts):
            self._annotate()
            if wrong := next((row for row in texts if row.problem), None):
                wrong.input.focus()
            self.post_message(self.Edited())
            return
        for row, text in texts.items():
            row.base, row.theirs = text, None
        self._note_edit()
        if texts and not self._whole:
            self.notify("Saved.")
        self.post_message(self.Saved())

    def _try_saving(self, texts: dict[FieldRow, str]) -> bool:
        """Check every field, so that all wrong ones show at once, then save.

        Return True on success.
        """
        values = {row.field.key: row.read(text) for row, text in texts.items()}
        if any(row.problem for row in texts):
            return False
        try:
            if values:
                self._save(values)
        except StoreError as error:
            self._error = str(error)
            return False
        return True

    def action_discard(self) -> None:
        for row in self.rows.values():
            row.text = row.base = row.base if row.theirs is None else row.theirs
            row.theirs, row.problem = None, ""
        self._note_edit()

    async def _settle(self, row: FieldRow, theirs: str) -> bool:
        body = both_sides(row.text, theirs)
        title = f"{row.field.label} was also changed outside"
        answer = await choose(
            self, title, body, Choice("confirm", "Keep mine"), Choice("alternative", "Take theirs")
        )
        if answer:
            row.text = row.text if answer == "confirm" else theirs
            row.base, row.theirs = theirs, None
        return answer is not None

    @on(Input.Submitted)
    def _submitted(self, event: Message) -> None:
        event.stop()
        if self.enter_saves:
            self.action_save()
        else:
            self.screen.focus_next()

    @on(Input.Changed)
    @on(TextArea.Changed)
    @on(Options.Changed)
    def _changed(self, event: Message) -> None:
        event.stop()
        for row in self.rows.values():
            if row.input is event.control:
                row.problem = ""
        self._note_edit()
        self.post_message(self.Edited())

    def on_key(self, event: events.Key) -> None:
        if event.key == "enter" and isinstance(self.screen.focused, Options):
            self._submitted(event)
        elif event.key == "enter" and self.has_focus:
            self.focus_first()

    def on_unmount(self) -> None:
        self._drafts.flush()

    def _note_edit(self) -> None:
        self._error = ""
        self._annotate()
        if self._draft_file and self._is_loaded:
            dirty = {k: r for k, r in self.rows.items() if r.is_dirty and r.field.kind != "secret"}
            bases = json.dumps({key: row.base for key, row in dirty.items()})
            texts = json.dumps({key: row.text for key, row in dirty.items()})
            self._drafts.keep(self._draft_file, Draft(bases, texts) if dirty else None)

    @on(events.DescendantFocus)
    @on(events.DescendantBlur)
    def _annotate(self) -> None:
        for row in self.rows.values():
            row.annotate()
        help = next((row.field.help for row in self.rows.values() if row.input.has_focus), "")
        self._footnote.show(
            plain(self._error, "$text-error") if self._error else plain(f" {help}", MUTED)
        )

    def _restore_draft(self) -> None:
        with suppress(StoreError, ValueError, KeyError):
            if draft := self._draft_file and self._draft_file.load():
                bases = json.loads(draft.base)
                for key, text in json.loads(draft.text).items():
                    self.rows[key].base, self.rows[key].text = bases[key], text


class FormDialog(Dialog[bool]):
    """A form in a dialog, which closes once `save`, given all fields, has succeeded.

    `describe(form)` runs after each edit. It may call `form.show_only`, and what it returns is
    shown under the fields. Await `answer`.
    """

    DEFAULT_CSS = """
    FormDialog {
        VerticalScroll { height: auto; max-height: 75vh; }
        FieldRow > .label { width: 14; }
    }
    """
    AUTO_FOCUS = ""
    HINT = "^s Save · esc Cancel"

    def __init__(
        self,
        title: str,
        fields: Sequence[FormField],
        values: Mapping[str, Any],
        save: Save,
        *,
        describe: Callable[[Form], str] = lambda form: "",
        draft: DraftFile | None = None,
    ) -> None:
        super().__init__(title)
        self.form = Form(fields, save, whole=True, draft=draft)
        self._values, self._describe, self._description = values, describe, Label()

    def compose_body(self) -> ComposeResult:
        yield VerticalScroll(self.form, self._description, can_focus=False)

    def on_mount(self) -> None:
        self.form.load(self._values)
        self._edited()
        self.form.focus_first()

    @on(Form.Edited)
    def _edited(self) -> None:
        text = self._describe(self.form)
        is_said = text.lower() in (row.problem.lower() for row in self.form.rows.values())
        self._description.show("" if is_said else text)

    @on(Form.Saved)
    def _saved(self) -> None:
        self.dismiss(True)
