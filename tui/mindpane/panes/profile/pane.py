"""When the agents were used and what that cost, beside the assistant's identity."""

import asyncio
from collections import Counter
from datetime import date, datetime
from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from mindpane.panes.base import Pane, stylesheet
from mindpane.panes.counting import counting
from mindpane.panes.profile import charts
from mindpane.panes.profile.charts import Activity, Chart
from mindpane.presentation.formatting import compact, counted
from mindpane.presentation.usage import dollars, left_out
from mindpane.runtime.services import Services
from mindpane.runtime.workers import in_worker
from mindpane.widgets.fields import fields_of
from mindpane.widgets.form import Form
from mindpane.widgets.text import line
from mindpane_store.activity.usage.report import Total
from mindpane_store.files.kinds import FileEvent, Kind
from mindpane_store.state.profile import Profile

_LABELS = {
    "name": "Assistant name",
    "emoji": "Its emoji",
    "location": "Your location",
    "timezone": "Your time zone",
    "emotional_state": "Its mood",
    "preferences": "Preferences",
}
_ROOMY_HEIGHT = 26


class ProfilePane(Pane):
    DEFAULT_CSS = stylesheet(__file__)
    WATCHES = frozenset({Kind.PROFILE, Kind.SESSIONS})

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        file = self.store.profile
        fields = [f._replace(label=_LABELS[f.key]) for f in fields_of(Profile, *_LABELS)]
        self.form = Form(fields, file.update, draft=self.store.draft(file.path), classes="box")
        self.form.border_title = line(f"The assistant · {file.path.name}")
        self._calendar = Chart("Activity", "calendar")
        self._heatmap = Chart("Hour by weekday", "heatmap")
        self._skills = Chart("Skill usage", "skills"), Chart("Skill usage", "few-skills")
        self._days = Chart("Tokens by day", "days")
        self._shares = {
            "source": Chart("By agent", "agents"),
            "project": Chart("By project", "projects"),
            "model": Chart("By model", "models"),
        }
        self._pair = Horizontal(self._shares["source"], self._shares["project"], classes="shares")
        self._own: Activity = Counter()
        self._others: Activity = Counter()
        self._own_skills, self._other_skills = Counter[str](), Counter[str]()
        self._counting, self._is_count_due = asyncio.Lock(), False

    def compose(self) -> ComposeResult:
        yield Vertical(self._days, self._pair, self._skills[1], self._calendar, id="dashboard")
        yield Vertical(self.form, self._shares["model"], self._skills[0], self._heatmap, id="side")

    def on_resize(self) -> None:
        self.set_class(is_short := self.size.height < _ROOMY_HEIGHT, "-short")
        self._pair.styles.height = "1fr" if is_short else self.size.height // 4

    async def reload(self, changes: set[FileEvent]) -> None:
        store = self.store
        profile, now, zone = await asyncio.to_thread(
            lambda: (store.profile.read(), store.now(), store.profile.zone_in_words())
        )
        self._own = profile.activity()
        self.form.load(profile.model_dump(include=set(self.form.rows)))
        self.form.border_subtitle = line(f"Time zone: {zone}")
        self._own_skills = Counter(profile.skill_usage)
        self._draw_activity(now)
        if not self._is_count_due:
            self._is_count_due = True
            self._count(now)

    @in_worker
    async def _count(self, now: datetime) -> None:
        """Count usage in the background, since the first count reads every log."""
        async with self._counting:
            self._is_count_due, usage = False, self.store.usage
            days, shares, self._others = await counting(
                self._shares["source"],
                lambda progress: (
                    usage.totals("day", None, progress),
                    {by: usage.totals(by) for by in self._shares},
                    usage.prompts(now.tzinfo),
                ),
            )
        whole, gaps = Total.of(days), await asyncio.to_thread(left_out, self.store)
        more = "gaps: /usage" if gaps else "/usage"
        self._shares["source"].border_subtitle = line(
            f"{compact(whole.usage.total)} · {dollars(whole)} · {more}" if days else ""
        )
        self._days.show(partial(charts.columns, days, date.today()))
        for by, chart in self._shares.items():
            chart.show(partial(charts.shares, shares[by]))
        self._draw_activity(now)
        self._other_skills = await asyncio.to_thread(self.store.extensions.skill_usage)
        self._draw_activity(now)

    def _draw_activity(self, now: datetime) -> None:
        skills = {**self._own_skills, **(self._own_skills + self._other_skills)}
        for chart in self._skills:
            chart.show(partial(charts.skill_bars, skills))
        activity = self._own + self._others
        last = max((day for day, _ in activity), default=now.date())
        until = "" if last >= now.date().replace(day=1) else f" to {last:%b %Y}"
        count = counted(activity.total(), "interaction") + until
        self._calendar.border_subtitle = count if activity else "chatting fills this in"
        self._heatmap.border_subtitle = line(str(now.tzinfo))
        self._calendar.show(lambda size: charts.calendar(activity, now.date(), size.width))
        self._heatmap.show(lambda size: charts.heatmap(activity, size.width))
