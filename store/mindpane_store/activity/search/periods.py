"""The times that a question names, in the system's zone."""

import re
from datetime import date, datetime, timedelta

Period = tuple[float, float]

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_NUMBERS = "a two three four five six seven eight nine ten"
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}
_YEARS_BACK = 20
# Compiling these takes longer than the rest of a question, so they wait for a sign of a date.
_SIGNS = {
    *f"{_MONTHS} {_WEEKDAYS} today yesterday night morning ago last past this".split(),
    *(month[:3] for month in _MONTHS.split()),
    "sept",
}
_RELATIVE = (
    r"\b(?:(today|this morning|yesterday|last night)|(this|last) (week|month|year)"
    r"|(?:last|past) (?:(\w+) )?(day|week|month|year)s?|(\w+) (day|week|month|year)s? ago"
    rf"|(?:on|last) ({'|'.join(_WEEKDAYS.split())}))\b"
)
_CALENDAR = (
    r"\b(?:(in|of|on|last|this|during|since|early|late|mid|from) )?"
    r"(?:(\d\d?)(?:st|nd|rd|th)? (?:of )?)?(%s)\b\.?"
    r"(?: (\d\d?)(?:st|nd|rd|th)?\b)?(?:,? ?(\d{4})\b)?"
)


def periods(question: str, today: date) -> tuple[list[Period], str]:
    """Return the periods that a question names, and its other words. A bare month is any year's."""
    lower = question if len(question.lower()) != len(question) else question.lower()
    words = set(re.findall(r"[a-z]+", lower))
    for read in (_numeric, *((_calendar, _relative) if words & _SIGNS else ()), _year):
        try:
            found = read(lower, today)
            if found:
                match, days = found
                spans = [(_midnight(first), _midnight(after)) for first, after in days]
                return spans, f"{question[: match.start()]} {question[match.end() :]}"
        except (ValueError, OverflowError):  # No such day.
            continue
    return [], question


DateMatch = tuple[re.Match[str], list[tuple[date, date]]] | None


def _numeric(text: str, today: date) -> DateMatch:
    match = re.search(r"\b\d{4}-\d\d-\d\d\b", text)
    return match and (match, [_days(date.fromisoformat(match[0]), 1)])


def _year(text: str, today: date) -> DateMatch:
    match = re.search(r"\b(?:in|of|during) (20\d\d)\b", text)
    return match and (match, [_months(int(match[1]), 1, 12)])


def _calendar(text: str, today: date) -> DateMatch:
    names = _MONTHS.split()
    short = [name[:3] for name in names]
    for match in re.finditer(_CALENDAR % "|".join([*names, "sept", *short]), text):
        lead, before, name, after, year = match.groups()
        month, day = short.index(name[:3]) + 1, int(before or after or 0)
        # Alone, "may" and "march" are other words.
        if day or year or (lead and (lead, name) != ("this", "may")):
            latest = today.year - (month > today.month)
            back = 1 if lead in ("last", "this", "since") else _YEARS_BACK
            years = [int(year)] if year else range(latest, latest - back, -1)
            if lead == "since":
                return match, [(date(years[0], month, day or 1), today + timedelta(1))]
            spans = [_months(one, month, 1) for one in years]
            return match, [_days(s[0] + timedelta(day - 1), 1) for s in spans] if day else spans
    return None


def _relative(text: str, today: date) -> DateMatch:
    if not (match := re.search(_RELATIVE, text)):
        return None
    day, which, unit, count, span, ago, step, weekday = match.groups()
    if day:
        days = _days(today - timedelta(day in ("yesterday", "last night")), 1)
    elif weekday:
        back = (today.weekday() - _WEEKDAYS.split().index(weekday)) % 7 or 7
        days = _days(today - timedelta(back), 1)
    elif unit == "week":
        monday = today - timedelta(today.weekday())
        # Late in a week, people call its first days last week too.
        last = monday - timedelta(7), max(monday, today - timedelta(3))
        days = last if which == "last" else _days(monday, 7)
    elif unit == "month":
        days = _months(today.year, today.month - (which == "last"), 1)
    elif unit:
        days = _months(today.year - (which == "last"), 1, 12)
    elif span:
        days = today - timedelta(_number(count) * _DAYS_IN[span]), today + timedelta(1)
    else:
        slack = _DAYS_IN[step] // 2
        days = _days(today - timedelta(_number(ago) * _DAYS_IN[step] + slack), 2 * slack + 1)
    return match, [days]


def _number(word: str | None) -> int:
    word = {None: "a", "one": "a", "few": "three", "couple": "two"}.get(word) or str(word)
    return int(word) if word.isdigit() else _NUMBERS.split().index(word) + 1


def _days(first: date, count: int) -> tuple[date, date]:
    return first, first + timedelta(count)


def _months(year: int, month: int, count: int) -> tuple[date, date]:
    first, after = (date(year + n // 12, n % 12 + 1, 1) for n in (month - 1, month - 1 + count))
    return first, after


def _midnight(day: date) -> float:
    return datetime(day.year, day.month, day.day).timestamp()
