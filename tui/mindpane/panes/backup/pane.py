"""Make, verify and restore backups."""

import asyncio
from contextlib import ExitStack
from typing import Any

from textual.app import ComposeResult

from mindpane.panes.base import Pane, on_selected
from mindpane.presentation.formatting import counted, dotted, short_path, size
from mindpane.presentation.history import local_time, state_name
from mindpane.runtime.keys import action
from mindpane.runtime.messages import FilesChanged
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.dialogs import Choice, ask_text, choose
from mindpane.widgets.document import TextBlock, text_blocks
from mindpane.widgets.progress import ProgressLine
from mindpane.widgets.rows import ListRow, RowList
from mindpane.widgets.text import MUTED, Label, line
from mindpane_store import InvalidValueError
from mindpane_store.care.backups.names import Backup
from mindpane_store.care.backups.restore import ADD, REMOVE, Restore
from mindpane_store.files.kinds import FileEvent, Kind
from mindpane_store.state.config.known_settings import (
    BACKGROUND,
    BACKUP_DAILY,
    BACKUP_KEEP,
    BACKUP_RECIPIENTS,
)

_STYLES = {ADD: "success", REMOVE: "error"}


class BackupPane(Pane):
    ABOUT = (
        "A backup holds the data folder and this project's .polpo folder. Restoring shows "
        "what would change, and first backs up what is there now.\n\n"
        "To take back one change, use /undo. For earlier versions of one file, use /history."
    )
    WATCHES = frozenset([Kind.SETTINGS])
    BINDINGS = [
        action("new", "Back up", waits=True),
        action("encrypted", "Encrypted"),
        action("test", "Verify"),
        action("restore", "Restore"),
        action("export", "Unpack"),
        action("stop"),
    ]
    WHY_NOT = {
        **dict.fromkeys(("test", "export"), "It takes a backup, with nothing else running."),
        **dict.fromkeys(("new", "encrypted"), "Something else is still running here."),
        "stop": "Nothing is running.",
    }

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        empty = "No backup yet. Tab here and press n to make one of the data folder and .polpo/."
        self.rows = RowList[Backup](self._row, lambda b: b.path, empty=empty, classes="box")
        self.rows.border_title = line("Backups")
        self._policy, self._work = Label(classes="caption"), ProgressLine()
        self._verified: set[Backup] = set()

    def compose(self) -> ComposeResult:
        yield self.rows
        yield self._work
        yield self._policy

    async def reload(self, changes: set[FileEvent]) -> None:
        def read() -> tuple[list[Backup], str, str]:
            value = self.store.settings.value
            keep = f"The last {value(BACKUP_KEEP)} daily backups are kept"
            daily = keep if value(BACKUP_DAILY) else "Daily backups are off"
            if not value(BACKGROUND):
                daily = "No daily backups while background.enabled is false"
            sealed = "encrypted" if value(BACKUP_RECIPIENTS) else "not encrypted"
            backups = self.store.backups
            return backups.list(), f"{daily} · {sealed}", short_path(backups.folder)

        backups, policy, folder = await asyncio.to_thread(read)
        self.rows.border_subtitle = line(folder)
        self.rows.set_items(backups)
        self._policy.show(policy)

    def _row(self, backup: Backup) -> ListRow:
        when = line(local_time(backup.created_at.timestamp())[:-3])
        kind = line(backup.kind.replace("-", " ")).truncate(16, pad=True)
        name = line(backup.project if backup.series else backup.path.name, MUTED)
        marks = backup in self._verified and "✓ verified", backup.encrypted and "encrypted"
        return ListRow(when + "  " + kind + "  " + name, dotted(*marks, size(backup.size)))

    def available(self) -> dict[str, object]:
        is_busy = self._work.is_busy
        on_a_backup = dict.fromkeys(("test", "restore", "export"), not is_busy and self.rows.items)
        return {**on_a_backup, "new": not is_busy, "encrypted": not is_busy, "stop": is_busy}

    def action_stop(self) -> None:
        self._work.stop()

    def action_new(self) -> None:
        self._create(None)

    @in_worker
    async def action_encrypted(self) -> None:
        warning = "Without it the backup cannot be opened, and it is not kept anywhere."
        if first := await ask_text(self, "Passphrase", help=warning, password=True):
            second = await ask_text(self, "The passphrase again", password=True)
            if second == first:
                self._create(first)
            elif second is not None:
                raise InvalidValueError("The two passphrases differ", "No backup was made.")

    @in_worker
    async def _create(self, passphrase: str | None) -> None:
        create = self.store.backups.create
        made = await self._work.run(
            "Backing up", lambda progress: create(passphrase=passphrase, progress=progress)
        )
        self.notify(f"Backed up to {made.path.name}.")
        await self.reload(set())
        self.rows.move_to(made.path)

    @on_selected
    async def action_test(self, backup: Backup) -> None:
        if (secret := await self._secret(backup)) is not None:
            verify = self.store.backups.verify
            self._verified.discard(backup)
            manifest = await self._work.run(
                "Checking", lambda progress: verify(backup.path, progress=progress, **secret)
            )
            self._verified.add(backup)
            self.rows.refresh()
            self.notify(f"The backup is sound: {counted(len(manifest.files), 'file')} checked.")

    def action_restore(self) -> None:
        self._restore(None)

    @in_worker
    async def action_export(self) -> None:
        help = "A new or empty folder. The present files are not touched."
        if folder := (await ask_text(self, "Unpack into", help=help, verb="Unpack") or "").strip():
            self._restore(folder)

    @in_worker
    async def _restore(self, to: str | None) -> None:
        if not (backup := self.rows.current) or (secret := await self._secret(backup)) is None:
            return
        prepare = self.store.backups.prepare
        with ExitStack() as stack:
            plan = await self._work.run(
                "Checking",
                lambda progress: stack.enter_context(
                    prepare(backup.path, to=to, progress=progress, **secret)
                ),
            )
            if not to and not await self._agreed(plan):
                return
            before = await self._work.run("Restoring", plan.apply)
        kept = " The state before is the newest backup here." if before else ""
        self.notify(f"Unpacked into {to}." if to else f"Restored.{kept}")
        self.post_message(FilesChanged())

    async def _agreed(self, plan: Restore) -> bool:
        if not plan.changes and not plan.other_project:
            self.notify("The files already match this backup.")
            return False
        files = plan.summary() or "none to change"
        body = text_blocks(f"Files: {files}. The present state is backed up first.")
        choices = [Choice("confirm", "Restore")]
        if plan.other_project:
            left_out = f"Its .polpo/ belongs to {plan.other_project}, and is left out."
            body.append(TextBlock(left_out, "muted"))
            choices.append(Choice("alternative", "Put that .polpo/ in this project too"))
        body.append(TextBlock(""))
        body += (
            TextBlock(f"{action:8}{state_name(self.store, path)}", _STYLES.get(action, ""))
            for action, path in plan.changes
        )
        title = f"Restore the backup of {local_time(plan.manifest.created_at.timestamp())}?"
        answer = await choose(self, title, body, *choices)
        if answer == "alternative":
            await asyncio.to_thread(plan.choose_project, True)
            return await self._agreed(plan)
        return answer == "confirm"

    async def _secret(self, backup: Backup) -> dict[str, Any] | None:
        """Ask for a backup's key or passphrase, as keyword arguments. Return None on cancel."""
        protection = await asyncio.to_thread(self.store.backups.protection, backup.path)
        if protection == "passphrase":
            passphrase = await ask_text(self, "This backup's passphrase", password=True)
            return {"passphrase": passphrase} if passphrase else None
        if protection == "key":
            identity = await ask_text(self, "The file that holds the secret key")
            return {"identity": identity.strip()} if identity else None
        return {}
