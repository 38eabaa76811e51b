"""A doubtful place never overrides the system's zone, which is UTC in tests."""

from datetime import UTC, datetime
from itertools import islice

import pytest

from mindpane_store import InvalidValueError, Store
from mindpane_store.state.schedule.cron import parse_cron
from support.files import put


@pytest.mark.parametrize(
    ("location", "zone"),
    [
        ("Perth, Australia", "Australia/Perth"),
        ("Perth, Scotland (Europe/London)", "Europe/London"),
        ("London, UK", "Europe/London"),
        ("New York, NY, U.S.A.", "America/New_York"),
        ("Buenos Aires, Argentina", "America/Buenos_Aires"),
        ("Osaka, Japan", "Japan"),
        ("Kyiv", "Europe/Kyiv"),
    ],
)
def test_a_sure_place_sets_the_zone(store, warnings, location, zone):
    store.profile.set("location", location)
    assert store.profile.zone_in_words() == f"{zone}, from the location"
    assert (str(store.scheduler.zone()), warnings) == (zone, [])


@pytest.mark.parametrize(
    "location",
    [
        *("Perth, Scotland", "Victoria, BC", "Davis, California", "Lisbn", "Davis", "Victoria"),
        *("Paris, Texas", "London, Ontario", "Berlin, DE", "Poland, Ohio", "Petersburg"),
    ],
)
def test_a_doubtful_place_is_saved_with_a_word_and_sets_no_zone(store, warnings, location):
    store.profile.set("location", location)
    assert store.profile.read().location == location
    assert store.profile.zone_in_words() == "UTC, the system's"
    (warning,) = warnings
    assert f"{location!r} names no time zone for certain, so UTC is used" in warning


def test_the_zone_can_be_set_by_itself(store, cli, warnings):
    cli("profile", "set", "timezone", "Europe/London")
    store.profile.set("location", "Perth")
    assert (str(store.scheduler.zone()), warnings) == ("Europe/London", [])
    assert '"zone_in_force": "Europe/London"' in cli("profile", "show", "--json").stdout
    with pytest.raises(InvalidValueError, match="timezone: there is no time zone 'Lisbn'"):
        store.profile.set("timezone", "Lisbn")
    put(store.profile.path, {"timezone": "Lisbn"})
    assert [f.problem for f in store.health()] == ["there is no time zone 'Lisbn', so UTC is used"]


def test_polyclaws_profile_gets_no_new_key(tmp_path):
    put(tmp_path / "data/agent_profile.json", {"name": "Juno"})
    with pytest.raises(InvalidValueError, match="Put the zone in the location"):
        Store().profile.set("timezone", "Europe/London")


@pytest.mark.parametrize(
    ("weekdays", "days"),
    [
        ("0-SUN", "Sun Sun Sun"),
        ("SUN-SUN", "Sun Sun Sun"),
        ("00-sunday", "Sun Sun Sun"),
        ("7-SUN", "Sun Sun Sun"),
        ("SAT-SUN", "Sat Sun Sat"),
        ("0-SUN,6-SUN", "Sat Sun Sat"),
    ],
)
def test_a_range_of_weekdays_that_ends_on_sunday(weekdays, days):
    slots = parse_cron(f"0 7 * * {weekdays}").after(datetime(2026, 11, 2, tzinfo=UTC), UTC)
    assert " ".join(f"{slot:%a}" for slot in islice(slots, 3)) == days
