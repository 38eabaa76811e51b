"""Sessions are counted by the user's own days."""

import random
import time
from collections import Counter
from datetime import date

import pytest

from mindpane_store.activity.catalog.filters import Filters
from support.logs import chat

# Each of these zones changes its clocks within a day of one of these times, two at midnight.
ZONES = "UTC", "America/Havana", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"
CHANGES = 1772946000, 1793509200, 1775358000, 1788667200


@pytest.fixture(params=ZONES)
def zone(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


def test_each_session_counts_for_its_local_day_also_when_the_clocks_change(store, zone):
    chance = random.Random(1)
    times = [at + 900 * chance.randint(-110, 110) for at in CHANGES for _ in range(25)]
    for number, at in enumerate(times):
        chat(store.data_dir, f"s{number}", updated_at=at)
    days = store.catalog.ask(lambda listing: listing.days(Filters()))
    assert [*days.items()] == sorted(Counter(map(date.fromtimestamp, times)).items(), reverse=True)
