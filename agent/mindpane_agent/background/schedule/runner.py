"""Run one task as a worker agent's session, and write down how it ended."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from mindpane_agent.background.budget import TokenBudget
from mindpane_agent.chat.turn import OverBudgetError, Turn
from mindpane_agent.events import Clock, Event, real_time
from mindpane_agent.mcp_client.hub import McpHub
from mindpane_agent.models.config import ModelChoice, configured_model, no_model
from mindpane_agent.models.request import estimate_tokens
from mindpane_agent.tools.tool import Tool
from mindpane_store import ConflictError, NotFoundError, Store, StoreError
from mindpane_store.state.config.known_settings import DAILY_TOKENS
from mindpane_store.state.schedule.runs import Claim, Outcome, Run
from mindpane_store.text.masking import redact
from mindpane_store.text.unicode import well_formed

Tools = Callable[[], Sequence[Tool]]
LONGEST_RUN_SECONDS = 30 * 60.0
_LEAST_RUN_TOKENS = 50_000
_NO_BUDGET = "the daily token budget is used up. Raise background.dailyTokens for more."


@dataclass
class TaskRunner:
    """Runs tasks. `more_tools` serves the store's own project; elsewhere each run starts servers.

    `default_project` is for tasks that record none. Without it, they run with no project.
    """

    store: Store
    model: ModelChoice = None
    more_tools: Tools | None = None
    clock: Clock = real_time
    default_project: Path | None = None

    async def run_due(self, task_id: str) -> Run | None:
        """Run a due task. Return None if another process has it, or if it must wait for tokens."""
        if not (claimed := await asyncio.to_thread(self._claim_with_tokens, task_id)):
            return None
        claim, tokens = claimed
        return await self._run(claim, tokens, reserved=tokens)

    async def run_now(self, task_id: str) -> Run:
        """Run a task at the user's request, outside the daily budget."""
        scheduler = self.store.scheduler
        claim = await asyncio.to_thread(scheduler.claim, task_id, self.clock(), asked=True)
        if claim is None:
            raise ConflictError("that task is running already", "Wait for the run to end.")
        return await self._run(claim, await asyncio.to_thread(self._tokens_for_a_run), reserved=0)

    def _tokens_for_a_run(self) -> int:
        return max(_LEAST_RUN_TOKENS, self.store.settings.value(DAILY_TOKENS) // 4)

    def _claim_with_tokens(self, task_id: str) -> tuple[Claim, int] | None:
        scheduler, budget = self.store.scheduler, TokenBudget(self.store)
        with self.store.data_folder.lock():
            now, wanted = self.clock(), self._tokens_for_a_run()
            tasks, tokens = scheduler.tasks(), min(wanted, budget.remaining(now))
            if all(task.id != task_id for task in tasks):
                return None
            # A run that is under way will give back most of what it has set aside.
            if tokens < wanted and any(scheduler.is_running(task.id) for task in tasks):
                return None
            if not (claim := scheduler.claim(task_id, now)):
                return None
            try:
                budget.spend(tokens, now)
            except BaseException:
                claim.lease.release()
                raise
        return claim, tokens

    async def _run(self, claim: Claim, limit: int, reserved: int) -> Run:
        outcome: Outcome = "interrupted"
        reason, turn = "it was stopped before it ended", None
        try:
            if limit:
                turn = await asyncio.to_thread(self._turn, claim, limit)
                async with asyncio.timeout(LONGEST_RUN_SECONDS), self._tools(turn.store) as tools:
                    turn.more_tools = tools
                    await turn.finish()
            outcome, reason = ("ran", "") if limit else ("missed", _NO_BUDGET)
        except Exception as error:
            outcome, reason = "failed", self._explained(error, limit)
        finally:
            # Not in a thread: this must also finish while the event loop is shutting down.
            run = self._close(claim, turn, outcome, reason, reserved)
        return run

    def _turn(self, claim: Claim, limit: int) -> Turn:
        task, session_id = claim.task, claim.run.session_id
        if not (model := configured_model(self.store, self.model)):
            raise no_model()
        if task.project and not os.path.isdir(task.project):
            fix = "Edit the task, and name another project."
            raise NotFoundError("the task's project is gone", fix, Path(task.project))
        # With no project, the data folder stands in: it has no project memory to leak.
        project = task.project or self.default_project or self.store.data_dir
        store = self.store.in_project(str(project))
        store.sessions.create(session_id, title=task.title, agent=task.agent)
        return Turn(store, model, task.prompt, session_id, task.agent, token_limit=limit)

    @asynccontextmanager
    async def _tools(self, store: Store) -> AsyncIterator[Tools]:
        given = self.more_tools if store is self.store else None
        if given or not store.mcp.path.exists():
            yield given or tuple
            return
        async with McpHub(store) as hub:
            await hub.settled()
            yield hub.tools

    def _explained(self, error: Exception, limit: int) -> str:
        if isinstance(error, TimeoutError):
            return f"it took more than {LONGEST_RUN_SECONDS / 60:g} minutes"
        if isinstance(error, OverBudgetError) and limit == self._tokens_for_a_run():
            return f"it needs more than the {limit:,} tokens that one run may take"
        return describe(error)

    def _close(
        self, claim: Claim, turn: Turn | None, outcome: Outcome, reason: str, reserved: int
    ) -> Run:
        # A reply that was cut comes with no count from the server.
        cut = estimate_tokens(claim.task.prompt + turn.reply) if turn and turn.reply else 0
        ending = {
            "outcome": outcome,
            "reason": reason,
            "tokens": (turn.tokens or cut) if turn else 0,
            "session_id": turn.session_id if turn else "",
            "ended_at": self.clock(),
        }
        run = claim.run.model_copy(update=ending)
        started: datetime = run.started_at or self.clock()
        try:
            if reserved:
                TokenBudget(self.store).spend(run.tokens - reserved, started)
        finally:
            self.store.scheduler.finish(claim, run)
        return run


def describe(error: Exception) -> str:
    known = isinstance(error, StoreError | OSError)
    text = str(error) if known else f"unexpected {type(error).__name__}: {error}"
    return redact(well_formed(text))


def run_event(run: Run) -> Event:
    what = {"ran": "ran", "failed": "failed", "running": "is running"}.get(
        run.outcome, f"was {run.outcome}"
    )
    text = f"The task {run.description!r} {what}" + (f": {run.reason}" if run.reason else ".")
    return Event(text, run.outcome != "ran", run.session_id)
