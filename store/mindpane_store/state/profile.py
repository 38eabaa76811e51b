"""The assistant's identity and mood, and the record of when it was used."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import UTC, date, datetime, tzinfo
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from mindpane_store.errors import InvalidValueError, StoreError
from mindpane_store.files.json_file import JsonFile
from mindpane_store.files.names import existing_spelling
from mindpane_store.files.record_file import RecordFile
from mindpane_store.files.workspace import Workspace
from mindpane_store.text.keys import key_in, pick, put, section
from mindpane_store.text.parsing.dates import iso, parse_time
from mindpane_store.text.parsing.records import Count, Record, Time, without_nulls
from mindpane_store.text.parsing.shapes import ShapeError, an_object
from mindpane_store.text.parsing.zones import is_unknown_zone, named_zone, system_zone
from mindpane_store.text.unicode import as_text

KEPT_INTERACTIONS = 1000
_POLYCLAW_NAME = "agent_profile.json"
_USAGE_FIELDS = ("skill_usage", "interaction_log", "contribution_heatmap")
_Counts = Annotated[dict[str, Count], BeforeValidator(without_nulls)]


class Profile(Record):
    name: str = Field("", description="What the assistant is called")
    emoji: str = Field("", description="Shown beside the name")
    location: str = Field("", description="A well-known city sets the time zone")
    timezone: str = Field("", title="Time zone", description="As in Europe/Lisbon")
    emotional_state: str = Field("", title="Mood", description="Told to the model")
    preferences: dict[str, Any] = Field({}, description="Told to the model")
    skill_usage: _Counts = {}
    interaction_log: list[Time] = []
    contribution_heatmap: Annotated[dict[str, _Counts], BeforeValidator(without_nulls)] = {}

    @field_validator("interaction_log", mode="before")
    @classmethod
    def _times_only(cls, log: Any) -> Any:
        if not isinstance(log, list):
            return log
        times = (pick(entry, "timestamp") if isinstance(entry, dict) else entry for entry in log)
        return [moment for moment in times if moment]

    def activity(self) -> Counter[tuple[date, int]]:
        """Count interactions by day and hour. Cells that name no day or hour are left out."""
        cells: Counter[tuple[date, int]] = Counter()
        for day, hours in self.contribution_heatmap.items():
            for hour, count in hours.items():
                try:
                    if (moment := parse_time(day)) and 0 <= int(hour) < 24:
                        cells[moment.date(), int(hour)] += count
                except ValueError:
                    continue
        return cells


def _skill_usage(raw: Any) -> dict[str, int]:
    return Profile.interpret({"skill_usage": an_object(raw)}).skill_usage


def _interactions(raw: Any) -> list[datetime | None]:
    if not isinstance(raw, list):
        raise ShapeError("expected a list, as in [...]")
    try:
        return Profile.interpret({"interaction_log": raw}).interaction_log
    except ShapeError as error:
        raise ShapeError(str(error), error.location[1:]) from None


class ProfileFile(RecordFile[Profile]):
    """One profile, whether it is `profile.json` or Polyclaw's three files."""

    def __init__(self, workspace: Workspace) -> None:
        folder, names = workspace.data_folder, ("profile.json", _POLYCLAW_NAME)
        path = existing_spelling(folder.root, *workspace.conventions.preferred(names))
        self._is_split = path.name.lower() == _POLYCLAW_NAME
        super().__init__(folder, path, Profile)
        self._usage = JsonFile(folder, folder.root / "skill_usage.json", _skill_usage)
        self._log = JsonFile(folder, folder.root / "interactions.json", _interactions, list)

    def _blank(self) -> dict[str, Any]:
        return Profile().model_dump(
            exclude={"timezone", *(_USAGE_FIELDS if self._is_split else ())}
        )

    def read(self) -> Profile:
        profile = super().read()
        fields: dict[str, Any] = {}
        if self._is_split:
            fields["skill_usage"] = profile.skill_usage | self._or(self._usage, {})
            fields["interaction_log"] = profile.interaction_log + self._or(self._log, [])
        log = fields.get("interaction_log", profile.interaction_log)
        if log and not profile.contribution_heatmap:
            fields["contribution_heatmap"] = _heatmap(log, _zone(profile))
        return profile.model_copy(update=fields)

    def identity(self) -> Profile:
        """Return the profile without reading its usage, or the defaults if it is unreadable."""
        profile: Profile = self._or(self._file, Profile())
        return profile

    def zone(self) -> tzinfo:
        return _zone(self.identity())

    def zone_in_words(self) -> str:
        """Describe the time zone in force, and where it comes from."""
        profile = self.identity()
        if zone := named_zone(profile.timezone):
            return str(zone)
        if zone := named_zone(profile.location):
            return f"{zone}, from the location"
        return f"{system_zone()}, the system's"

    def zone_problem(self) -> StoreError | None:
        """Return an error if the file names a time zone that does not exist."""
        profile = self.identity()
        if name := _unknown_zone(profile.timezone, "" if profile.timezone else profile.location):
            cause = f"there is no time zone {name!r}, so {self.zone()} is used"
            return InvalidValueError(cause, "Name one such as Europe/Lisbon.", self.path)
        return None

    def update(self, values: Mapping[str, Any]) -> None:
        zone, location = (as_text(pick(values, name)).strip() for name in ("timezone", "location"))
        if name := _unknown_zone(zone, location):
            cause = f"{'timezone' if name == zone else 'location'}: there is no time zone {name!r}"
            raise InvalidValueError(cause, "Name one such as Europe/Lisbon, or just a city.")
        if self._is_split and key_in(values, "timezone") in values:
            fix = "Put the zone in the location, as in `Perth (Europe/London)`."
            raise InvalidValueError("timezone: Polyclaw's profile has no such field", fix)
        own = dict(values)
        for key in values if self._is_split else ():
            (field, *skill), value = self._checked(key, values[key])
            if field == "skill_usage":
                self._set_usage({skill[0]: value} if skill else value, replace=not skill)
                del own[key]
        if own:
            super().update(own)
        if location and not (self.identity().timezone or named_zone(location)):
            cause = f"{location!r} names no time zone for certain, so {self.zone()} is used"
            field = "location" if self._is_split else "timezone"
            fix = f"For another, set {field} to one such as Europe/Lisbon."
            self._file.folder.warn(StoreError(cause, fix))

    def _set_usage(self, counts: dict[str, int], *, replace: bool) -> None:
        self._usage.transform(lambda raw, _: counts if replace else raw | counts)

    def record_interaction(self, *, channel: str = "mindpane", at: datetime | None = None) -> None:
        moment = at or datetime.now(UTC)
        if self._is_split:
            entry = {"type": "user", "channel": channel, "timestamp": moment.timestamp()}
            self._log.transform(lambda raw, _: [*raw, entry][-KEPT_INTERACTIONS:], "activity")
            return

        def change(raw: dict[str, Any], profile: Profile) -> dict[str, Any]:
            raw, zone = dict(raw), _zone(profile)
            days = pick(raw, "contribution_heatmap") or _heatmap(profile.interaction_log, zone)
            local = moment.astimezone(zone)
            day, hour = local.date().isoformat(), str(local.hour)
            hours = days.get(day) or {}
            count = profile.contribution_heatmap.get(day, hours).get(hour) or 0
            put(raw, "contribution_heatmap", days | {day: hours | {hour: count + 1}})
            log = [*(pick(raw, "interaction_log") or []), iso(moment)]
            put(raw, "interaction_log", log[-KEPT_INTERACTIONS:])
            return raw

        self._file.transform(change, "activity")

    def record_skill_use(self, skill: str) -> None:
        if self._is_split:
            self._usage.transform(
                lambda raw, usage: raw | {skill: usage.get(skill, 0) + 1}, "activity"
            )
            return

        def change(raw: dict[str, Any]) -> None:
            count = Profile.interpret(raw).skill_usage.get(skill, 0)
            section(raw, key_in(raw, "skill_usage"))[skill] = count + 1

        self._file.edit(change, "activity")

    @staticmethod
    def _or(file: JsonFile[Any], default: Any) -> Any:
        with file.folder.warn_on_failure():
            return file.read()
        return default


def _unknown_zone(timezone: str, location: str) -> str | None:
    if timezone.strip() and not named_zone(timezone):
        return timezone
    return location if is_unknown_zone(location) else None


def _zone(profile: Profile) -> tzinfo:
    return named_zone(profile.timezone) or named_zone(profile.location) or system_zone()


def _heatmap(log: list[datetime | None], zone: tzinfo) -> dict[str, dict[str, int]]:
    days: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for moment in filter(None, log):
        local = moment.astimezone(zone)
        days[local.date().isoformat()][str(local.hour)] += 1
    return {day: dict(hours) for day, hours in days.items()}
