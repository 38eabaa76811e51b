"""Ten times the sessions should cost no more than ten times as much, give or take noise."""

import os
import shutil
from statistics import mean

from benchmarks.corpus import NEEDLE, write_huge_log
from benchmarks.home import MINDPANE, Home, check_needles, search_command

SEARCH = search_command(NEEDLE)


def scale(report, scratch, small, large, sessions):
    label = f"{10 * sessions:,} sessions"
    first_indexes(report, small, every_other(large, Home(scratch / "half")), large, sessions)
    warm, small_warm = (min(home.run(*SEARCH).seconds for _ in range(5)) for home in (large, small))
    report.ratio(f"Warm search, {label}", warm, f"{sessions:,}", small_warm, 10)
    shutil.rmtree(large.path)
    shutil.rmtree(scratch / "half")
    huge_log(report, Home(scratch / "huge"))


def every_other(source, home):
    (folder := home.path / ".mindpane/sessions").mkdir(parents=True)
    for path in sorted((source.path / ".mindpane/sessions").iterdir())[::2]:
        (folder / path.name).hardlink_to(path)
    return home


def first_indexes(report, small, half, large, sessions):
    """Each size does the same work in all, in an order that cancels a drift in speed."""
    runs = {small: [], half: [], large: []}
    before = [small] * 3 + [half] + [small] * 2
    for home in [*before, large, *reversed(before)]:
        runs[home].append(first_index(home))
    (big,) = runs[large]
    check_needles(big, 10 * sessions)
    for home, size, must, aim in ((small, sessions, 12, 10), (half, 5 * sessions, 2.4, 2)):
        beside = f"{size:,}", mean(run.seconds for run in runs[home])
        report.ratio(f"First index, {10 * sessions:,} sessions", big.seconds, *beside, must, aim)
    big.peak.add_to(report, "Its peak memory", must=round(10 * runs[small][0].peak.private))


def first_index(home):
    """From the disk, because a small corpus stays in the page cache where a large one may not."""
    home.forget()
    os.sync()
    for path in (home.path / ".mindpane/sessions").iterdir():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return home.run(*SEARCH)


def huge_log(report, home):
    write_huge_log(home.path, 10**9)
    home.run(MINDPANE, "sources", "add", "claude", "--no-keep")
    run = home.run(*SEARCH)
    check_needles(run, 1)
    report.figure("First index of one 1 GB log", run.seconds, "s")
    run.peak.add_to(report, "Its peak memory", must=500)
