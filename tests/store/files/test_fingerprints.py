import os
import random

from mindpane_store.activity.catalog.origins import Origin
from mindpane_store.activity.catalog.tracker import Tracker
from mindpane_store.files.file_set import FileSet
from support.files import put
from support.waiting import wait_until


class Logs(FileSet):
    endings = (".log",)

    def directories(self):
        return sorted(map(str, self.folder.iterdir()))


def settled(logs):
    wait_until(lambda: logs.scan() == logs.scan())
    return logs.scan()


def tracker_of(store, logs):
    origin = Origin.of("logs", logs)
    return Tracker(store.catalog.database, lambda: [origin]), origin


def test_the_record_follows_any_run_of_changes(store, tmp_path):
    chance, logs = random.Random(1), Logs(tmp_path / "logs", print)
    put(logs.folder / "first/first.log", "text")
    tracker, origin = tracker_of(store, logs)
    changes = [
        lambda path, name: put(path, name),
        lambda path, name: put(path.with_name(name), "text"),
        lambda path, name: put(logs.folder / name / path.name, "text"),
        lambda path, name: path.rename(path.with_name(name)),
        lambda path, name: path.parent.rename(logs.folder / name),
        lambda path, name: os.link(path, path.with_name(name)),
        lambda path, name: (path.unlink(), put(path.with_name(name), "text")),
    ]
    for turn in range(30):
        for step in range(chance.randint(1, 3)):
            path = chance.choice(sorted(logs.folder.glob("*/*.log")))
            chance.choice(changes)(path, f"é{turn}-{step}.log")
        now = settled(logs)
        tracker.scan()
        assert tracker.recorded(origin) == now
        assert sorted(now) == sorted(map(str, logs.folder.glob("*/*.log")))


def test_a_file_that_another_process_records_during_a_scan_is_not_dropped(store, tmp_path):
    class Overtaken(Logs):
        def listed(self):
            before = super().listed()
            if not late.exists():
                put(late, "text")
                tracker_of(store, self)[0].scan()
            return before

    logs, late = Overtaken(tmp_path / "logs", print), tmp_path / "logs/day/late.log"
    early = put(late.with_name("early.log"), "text")
    tracker, origin = tracker_of(store, logs)
    tracker.scan()
    assert sorted(tracker.recorded(origin)) == [str(early), str(late)]


def test_two_names_of_one_file_have_two_fingerprints(tmp_path):
    logs = Logs(tmp_path / "logs", print)
    os.link(put(logs.folder / "day/one.log", "text"), logs.folder / "day/two.log")
    assert len(set(settled(logs).values())) == 2
