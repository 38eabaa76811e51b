"""Each rule with its record and its breaches, and the keys that check, move and enforce it."""

import asyncio
from collections.abc import Hashable, Sequence
from pathlib import Path

from textual import on
from textual.binding import Binding

from mindpane.panes.changes import confirm_change
from mindpane.panes.memory.rule_rows import Breach, Item, details_of, first_to_mend, row_of
from mindpane.panes.memory.sourced_list import SourcedList
from mindpane.presentation.rules import (
    agent_title,
    differences,
    would_have_blocked,
)
from mindpane.runtime.keys import action
from mindpane.runtime.messages import OpenSession, RunCommand
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.dialogs import ask_text, confirm
from mindpane.widgets.document import Block
from mindpane.widgets.fields import FormField
from mindpane.widgets.form import FormDialog, Values
from mindpane.widgets.rows import ListRow, RowList
from mindpane_store.files.kinds import WITH_INSTRUCTIONS, Kind
from mindpane_store.steering.instructions.remember import ALL, remember
from mindpane_store.steering.rules import moving
from mindpane_store.steering.rules.check import Check
from mindpane_store.steering.rules.delivery import CUT_OFF, NOT_LOADED
from mindpane_store.steering.rules.report import Report
from mindpane_store.steering.rules.rules import Rule
from mindpane_store.steering.rules.slash_command import as_command
from mindpane_store.steering.rules.suggestions import Suggestion, suggest

_FIELDS = [
    FormField("never_run", "Never run", help="Fill in one kind of check, or none to remove it"),
    FormField("run", "Run"),
    FormField("before", "Before", help="Such as git commit"),
    FormField("never_edit", "Never edit", help="As in .gitignore"),
    FormField("never_write", "Never write"),
    FormField("files", "In files", help="For Run and Never write; by default, all"),
]


class RulesView(SourcedList[Item]):
    TITLE = "Rules"
    EMPTY = "The bullets and short paragraphs of this project's instruction files are listed here."
    WATCHES = WITH_INSTRUCTIONS | {Kind.STATE, Kind.SESSIONS}
    BINDINGS = [
        action("open"),
        action("expand", "Breaches"),
        action("approve", "Accept"),
        action("edit", "Check"),
        action("fix", waits=False),
        action("enforce", waits=False),
        action("move", waits=False),
        action("compare", show=False, waits=False),
        action("draft", show=False),
        action("new", "As a command"),
    ]
    WHY_NOT = {
        "approve": "No check is proposed for this one. e gives it one.",
        "fix": "Select a rule that was broken.",
        "enforce": "Give the rule a check first, with e.",
    }

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._reports: dict[Rule, Report] = {}
        self._listed: list[Rule | Suggestion] = []
        self._unfolded: set[str] = set()
        self._unread = ""

    def read_items(self) -> Sequence[Item]:
        """List the broken rules first, then the others with a check, then what we can offer."""
        rules, self._unread = self.store.rules.all(), " ".join(self.store.sources.gaps.unread())
        self._reports = {rule: found for rule, found in self._reports.items() if rule in rules}
        checked = sorted((rule for rule in rules if rule.check), key=lambda r: -(r.broken or 0))
        proposed = [rule for rule in rules if rule.proposal]
        others = (rule for rule in rules if not rule.check and rule not in proposed)
        self._listed = [*checked, *proposed, *suggest(self.store.rules), *others]
        return self._items()

    def _items(self) -> list[Item]:
        items: list[Item] = []
        for item in self._listed:
            is_open = isinstance(item, Rule) and item.id in self._unfolded
            items += [item, *(self._breaches(item) if is_open else ())]
        return items

    def _breaches(self, item: Item | None) -> list[Breach]:
        """Return a rule's breaches, newest first, once its report has been read."""
        if isinstance(item, Rule) and (report := self._reports.get(item)):
            return [Breach(item, *pair) for pair in reversed(report.breaches)]
        return [item] if isinstance(item, Breach) else []

    @property
    def _rule(self) -> Rule | None:
        item = self.rows.current
        return item.rule if isinstance(item, Breach) else item if isinstance(item, Rule) else None

    def key(self, item: Item) -> Hashable:
        if isinstance(item, Breach):
            return item.rule.id, item.occasion.session.id, item.occasion.message
        return (item.path, item.statement.line) if isinstance(item, Rule) else item.text

    def row(self, item: Item) -> ListRow:
        return row_of(item)

    def details(self, item: Item) -> tuple[str, list[Block]]:
        report = self._reports.get(item) if isinstance(item, Rule) else None
        return details_of(item, self.store.rules.project, report, self._breaches(item))

    def show_items(self, items: Sequence[Item]) -> None:
        super().show_items(items)
        self.caption.show(self._unread)
        self._read_report()

    @on(RowList.Highlighted)
    def _on_moved(self) -> None:
        self._read_report()

    @in_worker
    async def _read_report(self) -> None:
        if (rule := self._rule) and rule.check and rule not in self._reports:
            self._reports[rule] = await asyncio.to_thread(self.store.rules.report, rule)
            super().show_items(self._items())
        self.refresh_bindings()

    def available(self) -> dict[str, object]:
        item, rule = self.rows.current, self._rule
        offered = item if isinstance(item, Suggestion) and not item.rule else None
        return {
            "open": item,
            "approve": offered or (rule and rule.proposal),
            "new": offered,
            "enforce": rule and rule.check,
            **dict.fromkeys(("expand", "fix"), self._breaches(item)),
            **dict.fromkeys(("edit", "move", "compare", "draft"), rule),
        }

    def question(self, binding: Binding) -> str:
        if binding.action == "approve" and self._rule:
            return f"Give this rule the check: {self._rule.proposal}?"
        return super().question(binding)

    def action_open(self) -> None:
        item = self.rows.current
        if isinstance(item, Suggestion):
            self.post_message(OpenSession(item.quotes[-1].session, item.quotes[-1].message))
        elif breaches := self._breaches(item):
            self.post_message(
                OpenSession(breaches[0].occasion.session.id, breaches[0].occasion.message)
            )
        elif rule := self._rule:
            self.post_message(RunCommand(f"/memory {rule.path}:{rule.statement.line}"))

    def action_expand(self) -> None:
        if rule := self._rule:
            self._unfolded ^= {rule.id}
            self.show_items(self._items())

    @in_worker
    async def action_approve(self) -> None:
        store, item = self.store, self.rows.current
        if isinstance(item, Suggestion):
            plan = await asyncio.to_thread(
                remember, store, store.instructions, item.text, ALL, False
            )
            await confirm_change(self, plan, "Add this rule?", "Add")
        elif rule := self._rule:
            await self.write(store.rules.set_check, rule, rule.proposal)

    @in_worker
    async def action_new(self) -> None:
        item = self.rows.current
        if isinstance(item, Suggestion) and (name := await ask_text(self, "The command's name")):
            plan = await asyncio.to_thread(
                as_command, self.store.extensions, item, name.lstrip("/")
            )
            await confirm_change(self, plan, "Add this command?", "Add")

    @in_worker
    async def action_edit(self) -> None:
        if rule := self._rule:
            await self._edit(rule, rule.check or rule.proposal)

    @in_worker
    async def action_draft(self) -> None:
        from mindpane_agent.chat.check_draft import draft_check

        if rule := self._rule:
            if drafted := await asyncio.to_thread(draft_check, self.store, rule.statement):
                await self._edit(rule, drafted)
            else:
                self.notify("The model found no check for this rule.")

    async def _edit(self, rule: Rule, check: Check | None) -> None:
        def save(typed: Values) -> None:
            fields = {name: text for name, text in typed.items() if text.strip()}
            self.store.rules.set_check(rule, Check.of(fields) if fields else None)

        await FormDialog("The rule's check", _FIELDS, (check or Check())._asdict(), save).answer(
            self
        )
        self.request_reload()

    @in_worker
    async def action_fix(self) -> None:
        if breaches := self._breaches(self.rows.current):
            rule, occasion, delivery = first_to_mend(breaches)
            if delivery in (NOT_LOADED, CUT_OFF):
                kind = occasion.session.source
                plan = await asyncio.to_thread(moving.give_to, self.store.rules, rule, kind)
                await confirm_change(
                    self, plan, f"Give the rule to {agent_title(kind)}?", "Give it"
                )
            else:
                await self._enforce(rule)

    @in_worker
    async def action_enforce(self) -> None:
        if (rule := self._rule) and rule.enforced:
            plan = await asyncio.to_thread(self.store.rules.guards.relax, rule.id)
            await confirm_change(self, plan, "End this rule's guard?", "End it")
        elif rule:
            await self._enforce(rule)

    async def _enforce(self, rule: Rule) -> None:
        rules = self.store.rules
        if check := rule.check:
            plan = await asyncio.to_thread(
                lambda: rules.guards.enforce(rule.id, rules.record_of(rule, check))
            )
            plan.notes.insert(
                0, would_have_blocked(await asyncio.to_thread(rules.occasions, check))
            )
            await confirm_change(self, plan, "Have agents refuse what breaks this rule?", "Enforce")

    @in_worker
    async def action_move(self) -> None:
        rules, hint = self.store.rules, "Such as AGENTS.md. Its own file moves it to the top."
        if (rule := self._rule) and (name := await ask_text(self, "Move the rule to", help=hint)):
            target = rules.project / Path(name.strip()).expanduser()
            plan = await asyncio.to_thread(moving.move, rules, rule, target)
            await confirm_change(self, plan, f"Move the rule to {target.name}?", "Move")

    @in_worker
    async def action_compare(self) -> None:
        if (rule := self._rule) and (
            name := await ask_text(self, f"Compare {rule.path.name} with")
        ):
            other = await asyncio.to_thread(self.store.audit.locate, name.strip())
            pairs = await asyncio.to_thread(moving.compare_files, rule.path, other)
            rows = differences(pairs, rule.path.name, other.name)
            body = "\n".join("  ".join(row) for row in rows) or "They hold the same rules."
            if await confirm(self, f"Make {rule.path.name} the source of both?", body, "Preview"):
                plan = await asyncio.to_thread(moving.unify, self.store.rules, rule.path, other)
                await confirm_change(self, plan, f"Make {rule.path.name} the source?", "Do it")
