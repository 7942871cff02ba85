"""The served page, in a real browser at the width of a phone."""

import csv
import os
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import livecam
from livecam.machines.brands.fleet import read_fleet
from tests.archive.footage import film, yard
from tests.sources.servers import PASSWORD
from tests.support import program, wait_for
from tests.watch.farm import camera, rows, started, watching

MARKUP = '=<img src=x onerror=alert(1)> "Żubr" & co'


@pytest.fixture
def phone():
    """The page may not fail, ask, be wider than the screen, or reach for another address."""
    trouble = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 750}, has_touch=True)
        page.on("pageerror", trouble.append)
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda x: "Content Security" in x.text and trouble.append(x.text))
        own = "http://127.0.0.1:", "data:"
        page.on("request", lambda x: x.url.startswith(own) or trouble.append(x.url))
        expect.set_options(timeout=30_000)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        browser.close()
    assert not trouble


@pytest.fixture
def page(phone, folder):
    with started("serve", folder, "--port", 0) as service:
        phone.goto(service.address)
        yield phone


def titles(page):
    return [text.rsplit(maxsplit=1)[0] for text in page.locator(".card h3").all_inner_texts()]


def totals(page):
    return [text.split("\t")[:4] for text in page.locator("#brands tbody tr").all_inner_texts()]


def tab_to(page, text):
    name = "(e => e.ariaLabel || e.labels?.[0]?.innerText || e.innerText)(document.activeElement)"
    for _ in range(60):
        page.keyboard.press("Tab")
        if (page.evaluate(name) or "").strip().startswith(text):
            return
    raise AssertionError(f"the keyboard does not reach {text}")


def crossings():
    with open("out/crossings.csv", encoding="utf-8-sig", newline="") as file:
        return [(row["camera"], row["line"], row["direction"]) for row in csv.DictReader(file)]


def test_the_latest_day_comes_first_and_filters_survive_a_reload(page):
    assert totals(page) == [[" John Deere", "1", "1", "2"], [" Claas", "1", "0", "1"]]
    assert page.locator(".card").evaluate_all("all => all.map(x => x.id.slice(9))") == list("432")
    with page.expect_navigation():
        page.get_by_label("Day").select_option("All days")
    with page.expect_navigation():
        page.get_by_label("Camera").select_option("yard")
    page.reload()
    assert titles(page) == ["Fendt"]
    with page.expect_navigation():
        page.locator(".filters [name=name]").select_option("Claas")
    expect(page.get_by_text("No sightings")).to_be_visible()


def test_a_clip_plays_under_its_title_and_a_missing_one_says_so(page):
    card = page.locator("#sighting-3")
    card.get_by_text("Play the clip").tap()
    wait_for(lambda: card.locator("video").evaluate("video => video.currentTime > 0.3"))
    assert card.locator("video").bounding_box()["y"] > card.locator("h3").bounding_box()["y"]
    Path("out", rows()[1]["clip"]).unlink()
    page.locator("#sighting-2 .play").tap()
    expect(page.locator("#sighting-2")).to_contain_text("It is missing")
    page.reload()
    expect(page.locator("#sighting-2")).to_contain_text("Its clip is missing")


def test_rename_merge_star_delete_and_undo_by_touch(page):
    def opened(id):
        page.locator(f"#sighting-{id} summary").tap()
        return page.locator(f"#sighting-{id}")

    def tap(card, name):
        with page.expect_navigation():
            card.get_by_role("button", name=name).tap()

    card = opened(4)
    card.get_by_label("Name", exact=True).fill(MARKUP)
    tap(card, "Rename")
    assert titles(page)[0] == MARKUP
    assert f"'{MARKUP}".replace('"', '""') in Path("out/sightings.csv").read_text("utf-8")
    tap(opened(2), "It is =")
    tap(page.locator("#sighting-2"), "Star")
    tap(opened(3), "Delete")
    assert [row["id"] for row in rows()] == [1, 2, 4]
    tap(page, "Undo")
    tap(opened(4), "Merge")
    assert [(x["id"], x["label"], x["starred"]) for x in rows()] == [
        (1, "Fendt", False),
        (2, MARKUP, True),
        (3, MARKUP, False),
    ]
    assert totals(page) == [[f" {MARKUP}", "2", "1", "2"]]


def test_logging_in_filtering_renaming_and_drawing_by_keyboard(phone, folder):
    environment = {**os.environ, "LIVECAM_PASSWORD": PASSWORD}
    with started("serve", folder, "--port", 0, environment=environment) as service:
        keys = phone.keyboard

        def enter():
            with phone.expect_navigation():
                keys.press("Enter")

        phone.goto(f"{service.address}/?day=all")
        expect(phone.get_by_label("Password")).to_be_focused()
        keys.type(PASSWORD)
        enter()
        tab_to(phone, "Name")
        keys.type("F")
        tab_to(phone, "Show")
        enter()
        assert titles(phone) == ["Fendt"]
        tab_to(phone, "Rename, merge")
        keys.press("Enter")
        tab_to(phone, "Name")
        keys.type("Ours")
        enter()
        assert rows()[0]["label"] == "Ours"

        phone.goto(f"{service.address}/areas?camera=yard")
        tab_to(phone, "Add a zone")
        for key in "Enter", *["ArrowLeft"] * 4, "Enter", *["ArrowRight", "ArrowDown"] * 10, "Enter":
            keys.press(key)
        tab_to(phone, "Save")
        enter()
        assert rows()[0]["zones"] == ["zone 1"]


def test_a_line_that_is_drawn_on_the_picture_counts_the_visits_again(page):
    page.get_by_role("link", name="Areas").tap()
    wait_for(lambda: page.locator("#drawing img").evaluate("image => image.naturalWidth"))
    page.get_by_role("button", name="Remove").tap()
    page.get_by_role("button", name="Add a line").tap()
    size = page.locator("#drawing").bounding_box()
    for x, y in (0.4, 0.99), (0.4, 0.01):
        page.locator("#drawing").tap(position={"x": x * size["width"], "y": y * size["height"]})
    page.get_by_label("Name").fill("")
    page.get_by_role("button", name="Save").tap()
    expect(page.get_by_role("alert")).to_contain_text("needs a name")
    page.get_by_label("Name").fill("<i>door")
    page.get_by_role("button", name="Save").tap()
    expect(page.get_by_role("alert")).to_contain_text("Saved")
    assert crossings() == [
        ("yard", "gate", "in"),
        *(("gate", "<i>door", direction) for direction in ("out", "out", "in")),
    ]


def test_teaching_keeps_what_the_model_has_learnt_elsewhere(page):
    page.get_by_role("button", name="Teach the fleet").tap()
    expect(page.locator("#teaching")).to_contain_text("has been renamed")
    film("fleet/Blue/a.mp4", yard(3, ("new-holland", (0, 300), (3, 600))))
    livecam.teach("fleet", "out/fleet.model")
    for name in "Wrong", "Lime":
        livecam.correct("out", 3, name=name)
        page.get_by_role("button", name="Teach the fleet").tap()
        expect(page.locator("#teaching")).to_contain_text(f"Taught {name}", timeout=120_000)
    assert read_fleet(Path("out/fleet.model")).names == ["Lime", "Blue"]


def test_the_live_page_shows_each_camera_and_asks_only_while_it_is_open(phone):
    film("yard.mp4", yard(4, ("fendt", (0, 480), (4, 480))))
    with (
        camera("yard.mp4", loops=-1) as gate,
        watching(f'[cameras.gate]\nsource = "{gate.url}"\n[cameras.shed]\nsource = 99') as service,
    ):
        asked = []
        phone.on("request", lambda x: "/pictures/" in x.url and asked.append(x.url))
        phone.goto(f"{service.address}/live")
        gate.is_up.set()
        first, second = phone.locator(".card").all()
        expect(first).to_contain_text("Fendt")
        expect(second).to_contain_text("not connected")
        wait_for(lambda: first.locator("img").evaluate("image => image.naturalWidth") == 480)
        wait_for(rows)
        phone.get_by_role("link", name="Today").tap()
        expect(phone.locator(".card h3")).to_contain_text("Fendt")
        asked.clear()
        phone.locator(".play").tap()
        expect(phone.locator(".clock")).to_be_visible()
        assert not asked
