"""A run that lasts for hours, and the rows that are kept of it."""

import pickle
from pathlib import Path

from pytest import approx

from livecam.archive import corrections, listing, publishing, report
from livecam.machines.areas import Areas
from scripts.footage import season


def test_a_long_run_lists_every_visit_once_and_keeps_little_in_memory():
    sizes = []
    with publishing.open_folder(Path("out"), force=False) as store:
        for sink in season.record(store, 5 * 3600, every=180):
            if sink.log.now % 3600 == 0.5:
                log = sink.log
                held = log.recorder.so_far(), log.album.jpegs, log._hours, log._saved, log._clips
                sizes.append(len(pickle.dumps(held)))
        rows = publishing.rows_of(store)
        assert [row.start for row in rows] == approx(range(180, 18_001, 180), abs=0.5)
        assert [row.duration for row in rows] == approx([6.5] * 100, abs=0.6)
        assert all(row.clip for row in rows)
        assert [one.direction for one in listing.crossings(store)] == ["in", "out"] * 50
        assert sizes[-1] < 1.1 * sizes[1]
        assert store.run("SELECT count(*) FROM stills")[0][0] <= 6 * 101

        store.save_areas(["gate"], Areas())
        listing.bring_up_to_date(store)
        parked = publishing.rows_of(store)[0]
        assert (parked.moved, parked.duration) == (False, approx(5 * 3600, abs=30))
        assert not list(listing.crossings(store))


def test_rows_that_were_made_bit_by_bit_are_those_that_are_made_at_once(monkeypatch):
    monkeypatch.setattr(listing, "BATCH_ROWS", 7)
    season.fill(Path("out"), 60)
    with publishing.open_existing("out") as store:
        corrections.apply(store, 3, merge=55)
        corrections.apply(store, 20, merge=3)
        corrections.apply(store, 55, "Ours")
        corrections.apply(store, 9, delete=True)
        corrections.star(store, 20, starred=True)
        store.save_areas(["yard"], Areas(zones={"pit": (0, 0, 1, 1)}))
        listing.bring_up_to_date(store)
        before = publishing.rows_of(store), list(listing.crossings(store))
        monkeypatch.setattr(listing, "BATCH_ROWS", 100)
        for table in "listed", "crossings", "placed", "links":
            store.run(f"DELETE FROM {table}")
        for video in store.videos().values():
            store.save_video(video)
        listing.bring_up_to_date(store)
        assert (publishing.rows_of(store), list(listing.crossings(store))) == before
    assert len(before[0]) == 57
    assert [(row.id, row.label) for row in before[0] if row.starred] == [(20, "Ours")]


def test_the_report_of_a_large_folder_has_the_latest_and_says_so(monkeypatch, browse):
    monkeypatch.setattr(report, "MOST_CARDS", 20)
    season.fill(Path("out"), 60)
    with publishing.open_existing("out") as store:
        publishing.publish(store)
    page = browse("out/report.html")
    assert "60 sightings" in page.inner_text("main")
    assert "the latest 20" in page.inner_text("main")
    assert page.locator(".card").count() == 20


def test_on_a_phone_the_filter_hides_nothing_that_has_the_focus(browse):
    season.fill(Path("out"), 16)
    with publishing.open_existing("out") as store:
        publishing.publish(store)
    page = browse("out/report.html")
    page.set_viewport_size({"width": 390, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.locator(".scale span").count() >= 2 * page.locator(".track").count() > 0
    colors = page.eval_on_selector_all(
        "[data-name='John Deere']",
        "all => all.map(x => getComputedStyle(x)[x.href ? 'backgroundColor' : 'borderTopColor'])",
    )
    assert colors == ["rgb(47, 125, 42)"] * 4
    is_clear = """() => document.activeElement.closest('.filter') ||
        document.activeElement.getBoundingClientRect().top >=
        document.querySelector('.filter').getBoundingClientRect().bottom"""
    page.locator(".track a").nth(3).click()
    assert page.evaluate("document.activeElement.className") == "card"
    assert page.evaluate(is_clear)
    page.locator(".card a").last.focus()
    for _ in range(25):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(is_clear)
