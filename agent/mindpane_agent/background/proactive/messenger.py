"""Move proactive messages along: expire, compose, deliver, notify."""

import asyncio
from dataclasses import dataclass
from datetime import datetime, timedelta

from mindpane_agent.background.budget import TokenBudget
from mindpane_agent.background.proactive import rules
from mindpane_agent.background.proactive.compose import Decision, decision_request
from mindpane_agent.background.proactive.state import session_of, state_of
from mindpane_agent.events import Clock, Event, Report
from mindpane_agent.models.client import ModelClient
from mindpane_agent.models.config import ModelChoice, ModelConfig, configured_model
from mindpane_agent.models.request import Request, request_tokens
from mindpane_agent.tools.hooks import unapproved
from mindpane_agent.tools.shell import run_command
from mindpane_store import Store, StoreError
from mindpane_store.files.authors import MODEL_AUTHOR, authored_by
from mindpane_store.files.lease import Lease
from mindpane_store.state.config.commands import UserCommand
from mindpane_store.state.config.known_settings import AWAY_HOURS, NOTIFY_COMMAND
from mindpane_store.state.proactive import KEPT_MESSAGES, PendingMessage, Proactive
from mindpane_store.text.parsing.times import Windows

CHANNEL = "proactive"
NOTIFY_SECONDS = 30.0
_LEAST_BETWEEN_ASKS = timedelta(hours=1)


@dataclass
class Messenger:
    store: Store
    report: Report
    clock: Clock
    model: ModelChoice = None

    def has_work(self, now: datetime) -> bool:
        """Return True if there is anything to do. It only reads, so an idle pass takes no lock."""
        if not self.store.proactive.is_on():
            return False
        record = self.store.proactive.read_strictly()
        return (
            (_has_expired(record, now) and self._may_retry(now))
            or self._may_deliver(record, now)
            or self._may_notify(record, now)
            or self._model_to_ask(record, now) is not None
        )

    def blocker(self, now: datetime) -> str:
        """Describe a pause or a bad time window that blocks messages, or return ""."""
        if not self.store.proactive.is_on():
            return ""
        record = self.store.proactive.read_strictly()
        if fault := rules.fault_in(record.preferences.preferred_times):
            return fault
        # Unanswered messages are worth a notice only once the pause holds something back.
        is_waiting = record.pending or state_of(self.store).read().failures >= rules.MOST_FAILURES
        away = None if is_waiting else rules.away_from(self.store)
        return rules.pause(self.store, record, now) if is_waiting or (away and away <= now) else ""

    async def work(self) -> None:
        lease = Lease(self.store.data_folder.internal / "proactive.lock")
        if not await asyncio.to_thread(lease.take):
            return
        try:
            await self._notify()
            if expired := await asyncio.to_thread(self._expire):
                self.report(Event(expired, is_problem=True))
            await self._compose()
            if delivered := await asyncio.to_thread(self._deliver):
                self.report(delivered)
                await self._notify()
        except StoreError as error:
            self.report(await asyncio.to_thread(self._count_failure, str(error)))
        finally:
            lease.release()

    def _may_deliver(self, record: Proactive, now: datetime) -> bool:
        if not record.pending or (record.pending.deliver_at or now) > now:
            return False
        return not _has_expired(record, now) and not rules.pending_hold(self.store, record, now)

    def _may_notify(self, record: Proactive, now: datetime) -> bool:
        if not (record.enabled and state_of(self.store).read().to_notify and self._may_retry(now)):
            return False
        times = record.preferences.preferred_times
        return not rules.fault_in(times) and Windows.parse(times).includes(
            now, self.store.proactive.zone()
        )

    def _may_retry(self, now: datetime) -> bool:
        state = state_of(self.store).read()
        return state.failures < rules.MOST_FAILURES and (state.retry_at or now) <= now

    def _model_to_ask(self, record: Proactive, now: datetime) -> ModelConfig | None:
        model = None if record.pending else configured_model(self.store, self.model)
        away = model and rules.away_from(self.store)
        return model if away and away <= now and not rules.hold(self.store, record, now) else None

    def _expire(self) -> str:
        with self.store.data_folder.lock():
            record = self.store.proactive.read_strictly()
            if not (record.pending and _has_expired(record, self.clock())):
                return ""
            self.store.proactive.cancel("expiry")
            news = f"A message expired unsent, over a day late: {record.pending.message[:200]}"
            state_of(self.store).update(last_news=news)
        return news

    async def _compose(self) -> None:
        if not (call := await asyncio.to_thread(self._prepare_call)):
            return
        model, request, asked_at = call
        decision, tokens = await ModelClient(model).structured(request, Decision)
        budget = TokenBudget(self.store)
        await asyncio.to_thread(budget.spend, tokens - _most_tokens(request), asked_at)
        await asyncio.to_thread(self._take, decision, asked_at)

    def _prepare_call(self) -> tuple[ModelConfig, Request, datetime] | None:
        now, state = self.clock(), state_of(self.store)
        record = self.store.proactive.read_strictly()
        if not (model := self._model_to_ask(record, now)):
            return None
        # On disk before the call, so that a crash cannot turn into a loop of calls.
        state.update(next_ask_at=now + _LEAST_BETWEEN_ASKS)
        request = decision_request(self.store, record, now)
        if TokenBudget(self.store).reserve(_most_tokens(request), now):
            return model, request, now
        state.update(last_news="The model was not asked: the daily token budget is used up.")
        return None

    def _take(self, decision: Decision, asked_at: datetime) -> None:
        store = self.store
        with store.data_folder.lock():
            record, news = store.proactive.read_strictly(), ""
            if not (decision.send and decision.message.strip()):
                news = "The model was asked for a message, and had nothing to say."
            elif topic := record.preferences.avoided_topic_in(decision.message, decision.topic):
                news = f"The model's message was dropped: it named the avoided topic {topic!r}."
            elif record.enabled and not record.pending and not _is_back(store, asked_at):
                with authored_by(MODEL_AUTHOR):
                    store.proactive.propose(decision.message, None, decision.topic, now=asked_at)
            away = timedelta(hours=min(store.settings.value(AWAY_HOURS), 1e6))
            next_ask_at = asked_at + max(away, _LEAST_BETWEEN_ASKS)
            state_of(store).update(next_ask_at=next_ask_at, last_news=news)
            if news:
                self._count_success()

    def _deliver(self) -> Event | None:
        """Deliver the pending message. Each step can be repeated, so a crash doubles nothing."""
        store, state = self.store, state_of(self.store)
        with store.data_folder.lock():
            now, record = self.clock(), store.proactive.read_strictly()
            if not (record.pending and self._may_deliver(record, now)):
                return None
            pending = self._identified(record.pending, now)
            session_id = session_of(pending)
            if any(session_of(sent) == session_id for sent in record.sent):
                store.proactive.cancel("activity")
                return None
            if not store.sessions.exists(session_id):
                store.sessions.create(session_id, title=" ".join(pending.message.split())[:60])
            if not store.sessions.get(session_id).messages:
                store.sessions.append(session_id, "assistant", pending.message, channel=CHANNEL)
            known = state.read()
            state.update(
                unread=_with(known.unread, session_id), delivered=_with(known.delivered, session_id)
            )
            store.proactive.record_delivery(pending, now)
            state.update(to_notify=pending.message, last_news="")
        return Event(pending.message, session_id=session_id)

    def _identified(self, pending: PendingMessage, now: datetime) -> PendingMessage:
        """Give a message an id if it was typed into the file without one. Reactions need it."""
        if pending.id:
            return pending
        self.store.proactive.propose(pending.message, pending.deliver_at, pending.context, now=now)
        return self.store.proactive.read_strictly().pending or pending

    async def _notify(self) -> None:
        def owed() -> tuple[str, str] | None:
            now, record = self.clock(), self.store.proactive.read_strictly()
            if not self._may_notify(record, now):
                return None
            last = record.sent[-1].delivered_at if record.sent else None
            is_fresh = last and now - last <= rules.EXPIRY
            command = self.store.settings.value(NOTIFY_COMMAND).strip() if is_fresh else ""
            return command, state_of(self.store).read().to_notify

        if not (notice := await asyncio.to_thread(owed)):
            return
        command, text = notice
        if command:
            wanted = UserCommand.notify(command)
            if not await asyncio.to_thread(self.store.settings.approvals.has, wanted):
                raise unapproved(wanted)
            outcome = await run_command(command, text, NOTIFY_SECONDS, self.store.data_dir)
            if outcome.failure:
                raise StoreError(f"the notify command failed: {outcome.failure}")
        await asyncio.to_thread(self._count_success)

    def _count_success(self) -> None:
        state_of(self.store).update(to_notify="", failures=0, last_failure="", retry_at=None)

    def _count_failure(self, reason: str) -> Event:
        state = state_of(self.store)
        with self.store.data_folder.lock():
            failures = state.read().failures + 1
            wait = timedelta(minutes=4 ** (min(failures, rules.MOST_FAILURES) - 1))
            state.update(failures=failures, last_failure=reason, retry_at=self.clock() + wait)
        more = " It will be tried again." if failures < rules.MOST_FAILURES else ""
        return Event(f"A proactive message failed: {reason}{more}", is_problem=True)


def _has_expired(record: Proactive, now: datetime) -> bool:
    expiry = record.pending and rules.expires_at(record.pending)
    return bool(record.enabled and expiry and expiry < now)


def _is_back(store: Store, since: datetime) -> bool:
    return (rules.last_seen(store) or since) > since


def _most_tokens(request: Request) -> int:
    return request_tokens(request) + (request.max_tokens or 0)


def _with(ids: list[str], new: str) -> list[str]:
    return [*(other for other in ids if other != new), new][-KEPT_MESSAGES:]
