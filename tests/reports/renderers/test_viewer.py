"""Browser tests of the HTML page and its viewer."""

import shutil
from dataclasses import replace

import pytest
from helpers import format_tsv_rows, write_file, write_jsonl

import checkthat
from checkthat.core.records import Article
from checkthat.core.tasks import SPANS
from checkthat.reports.renderers.viewer import SpanMark, ViewerData, ViewerDocument, ViewerItem
from checkthat.reports.report import Report

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")

DESKTOP, PHONE = {"width": 1100, "height": 700}, {"width": 390, "height": 800}
MARKUP_TEXT = "😀 one two three four five six </script><img src=x onerror=alert(1)>"
ARABIC_TEXT = "@x هل هذا صحيح؟ نعم إِسْرَائِيلُ مدرسة"
PARAGRAPH = "The council met again and nothing at all was decided that day. " * 8 + "\n"
LONG_TEXT = PARAGRAPH * 30 + "It’s a  Needle (really), ﬁnds Janša in Łódź."
PARAGRAPH_20 = 20 * len(PARAGRAPH)
TRACKS = "Ann", "<Bo>", "Cy"


def make_record(article_id, text, spans, language="en"):
    labels = [{"start": start, "end": end, "technique": label} for start, end, label in spans]
    return {"id": article_id, "language": language, "text": text, "labels": labels}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """The page of `explain` for 43 articles and a scored run."""
    directory = tmp_path_factory.mktemp("pages")
    starts = range(0, 30 * len(PARAGRAPH), len(PARAGRAPH))
    spans = [(2, 5, "Doubt"), (6, 20, "Doubt"), (21, 25, "Slogans"), (26, 29, "Repetition")]
    records = [
        make_record("1", MARKUP_TEXT, spans),
        make_record(
            "10", LONG_TEXT, [(start + 130, start + 400, "Whataboutism") for start in starts]
        ),
        make_record("9", PARAGRAPH, [(4, 11, label) for label in SPANS.labels[:8]]),
        *(make_record(str(number), "Nothing here.", []) for number in range(11, 50)),
        make_record("2", ARABIC_TEXT, [(6, 9, "Doubt")], "ar"),
    ]
    rows = ["1 Doubt 2 5 0.9", "1 Doubt 6 9 0.8", "1 Straw_Man 21 25 0.5", "1 Slogans 30 39 0.2"]
    rows += [f"10 Red_Herring {start} {start + 3} 0.1" for start in starts]
    checkthat.explain(
        write_jsonl(directory / "gold.jsonl", records),
        write_file(directory / "my-system.txt", format_tsv_rows(*rows)),
        task=replace(SPANS, max_bytes=500),
        output=directory / "page.html",
    )
    return (directory / "page.html").as_uri()


@pytest.fixture(scope="module")
def long_list_url(tmp_path_factory):
    """A page of 400 articles with three tracks, and a facet named like a URL parameter."""
    items = [ViewerItem("same", [SpanMark(track, "Doubt", 0, 3) for track in TRACKS], {})]
    documents = [
        ViewerDocument(Article(str(number), "en", "One two"), items, {"kind": f"<{number}>"})
        for number in range(400)
    ]
    html = Report("t", {}, viewer=ViewerData(documents, TRACKS, {"same": ""})).render("html")
    return write_file(tmp_path_factory.mktemp("pages") / "page.html", html).as_uri()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """A tab that fails the test on a script error, a dialog or a request for another file."""
    tab, events = browser.new_page(viewport=DESKTOP), []
    for name in ("pageerror", "dialog", "request"):
        tab.on(name, lambda event: events.append(getattr(event, "url", str(event))))
    yield tab
    tab.close()
    assert [event for event in events if not event.endswith("/page.html")] == []


def get_count_text(page):
    return page.locator("#count").text_content()


def get_listed_names(page):
    return page.locator("article b").all_text_contents()


def get_open_name(page):
    return page.locator("[aria-expanded=true] b").text_content()


def get_selection_text(page):
    return page.locator("#selection").text_content()


def get_focused_id(page):
    return page.evaluate(
        "document.activeElement.id || document.activeElement.parentNode.dataset.key"
    )


def measure_text(page, text):
    """Return the rectangle of `text` in the open article."""
    script = """text => {
        const node = [...document.querySelectorAll(".line")]
            .map(line => line.firstChild).find(node => node.data.includes(text));
        const range = new Range(), offset = node.data.indexOf(text);
        range.setStart(node, offset);
        range.setEnd(node, offset + text.length);
        return range.getBoundingClientRect().toJSON();
    }"""
    return page.evaluate(script, text)


def get_line_top(page, start):
    """Return the viewport y of the text of the line that begins at the offset `start`."""
    script = "line => line.getBoundingClientRect().top + parseFloat(line.style.paddingTop)"
    return page.locator(f".line[data-start='{start}']").evaluate(script)


def scroll_to_paragraph_20(page):
    page.click("article[data-key='en/10'] button")
    page.evaluate("distance => scrollBy(0, distance)", get_line_top(page, PARAGRAPH_20) - 50)


def assert_box_covers_text(page, selector, text):
    box, rectangle = page.locator(selector).first.bounding_box(), measure_text(page, text)
    assert (box["x"], box["width"]) == pytest.approx((rectangle["x"], rectangle["width"]), abs=1)


@pytest.mark.parametrize(
    ("key", "text", "word", "direction"),
    [("en/1", MARKUP_TEXT, "one", "ltr"), ("ar/2", ARABIC_TEXT, "هذا", "rtl")],
)
def test_viewer_gold_mark_is_aligned_above_its_text(page, url, key, text, word, direction):
    page.goto(f"{url}#open={key}")
    assert page.locator(".text").text_content() == text
    assert page.locator(".text").get_attribute("dir") == direction
    assert_box_covers_text(page, ".above[data-label=Doubt]", word)
    mark, rectangle = page.locator(".above").first.bounding_box(), measure_text(page, word)
    assert mark["y"] + mark["height"] <= rectangle["top"] + 1
    for predicted_mark in page.locator(".below").all():
        assert predicted_mark.bounding_box()["y"] >= rectangle["bottom"] - 1


def test_viewer_line_height_depends_on_its_marks(page, url):
    page.set_viewport_size(PHONE)
    page.goto(f"{url}#open=en/9")
    heights = page.locator(".line").evaluate_all("lines => lines.map(line => line.offsetHeight)")
    assert heights[0] > 8 * 13
    assert max(heights[1:]) < 30
    assert len(page.locator(".line").nth(1).text_content().split()) >= 6


def test_viewer_multiline_mark_is_labelled_on_each_line(page, url):
    page.set_viewport_size(PHONE)
    page.goto(f"{url}#open=en/10")
    marks = page.locator(".text p").first.locator(".above")
    first, *middle, last = marks.evaluate_all("marks => marks.map(mark => mark.dataset.label)")
    assert (first, set(middle), last) == ("Whataboutism…", {"…Whataboutism…"}, "…Whataboutism")


def test_viewer_three_tracks_are_stacked_in_order(page, long_list_url):
    page.goto(long_list_url)
    tops = [page.locator(f"[data-label='{track}: Doubt']").bounding_box()["y"] for track in TRACKS]
    assert tops[0] < measure_text(page, "One")["top"] < tops[1] < tops[2]


def test_viewer_scored_run_shows_score_of_predicted_mark(page, url):
    page.goto(f"{url}#open=en/1")
    mark = page.locator(".below[data-label=Straw_Man]")
    assert mark.get_attribute("title").endswith("21–25 · score 0.5")
    mark.click()
    gold_line, predicted_line = get_selection_text(page).split("\n")
    assert "score" not in gold_line
    assert "score 0.5" in predicted_line


def test_viewer_facet_named_like_url_parameter_filters_articles(page, long_list_url):
    page.goto(f"{long_list_url}#only.kind=%3C399%3E")
    assert get_listed_names(page) == ["en 399"]
    assert get_count_text(page) == "1 span in 1 article"


def test_viewer_count_link_applies_filter_and_back_restores_position(page, url):
    page.goto(url)
    assert get_count_text(page) == "74 cases in 43 articles"
    assert get_listed_names(page)[:4] == ["ar 2", "en 1", "en 9", "en 10"]
    link = page.locator("tr:has(td:text-is('Whataboutism')) a")
    link.scroll_into_view_if_needed()
    link_top = link.bounding_box()["y"]
    link.click()
    assert link.text_content() == "30"
    assert get_count_text(page) == "30 cases in 1 article"
    assert page.locator("#viewer").bounding_box()["y"] == pytest.approx(0, abs=1)
    assert page.locator("#legend :checked").get_attribute("value") == "missed"
    page.go_back()
    assert get_count_text(page) == "74 cases in 43 articles"
    assert link.bounding_box()["y"] == pytest.approx(link_top, abs=1)
    assert link.evaluate("link => link === document.activeElement")


def test_viewer_clear_link_removes_confusion_filter(page, url):
    page.goto(url)
    page.locator("tr:has(td:text-is('Slogans') + td:text-is('Straw_Man')) a").click()
    assert page.locator(".mark").count() == 2
    page.click("#clear")
    assert page.locator("#legend output").all_text_contents() == ["1", "1", "1", "40", "31"]


@pytest.mark.parametrize("selector", ["#skip", "td a", "#clear"])
def test_viewer_tab_after_link_focuses_search_box(page, url, selector):
    page.goto(f"{url}#kind=missed")
    page.locator(selector).first.press("Enter")
    page.keyboard.press("Tab")
    assert get_focused_id(page) == "find"


def test_viewer_list_more_focuses_first_new_article(page, long_list_url):
    page.goto(long_list_url)
    page.press("#more", "Enter")
    assert len(get_listed_names(page)) == 400
    assert get_focused_id(page) == "en/300"
    page.keyboard.press("/")
    assert get_focused_id(page) == "find"
    assert page.input_value("#find") == ""


def test_viewer_reload_after_list_more_keeps_position(page, long_list_url):
    page.goto(long_list_url)
    page.click("#more")
    row = page.locator("[data-key='en/360']")
    row.evaluate("row => row.scrollIntoView()")
    row_top = row.bounding_box()["y"]
    page.reload()
    assert len(get_listed_names(page)) == 400
    assert row.bounding_box()["y"] == pytest.approx(row_top, abs=1)


def test_viewer_filter_reload_and_back_keep_scroll_position(page, url):
    page.goto(url)
    scroll_to_paragraph_20(page)
    page.uncheck("[value=missed]")
    assert page.locator(".above").count() == 0
    assert get_line_top(page, PARAGRAPH_20) == pytest.approx(50, abs=1)
    page.select_option("[aria-label=technique]", "Red_Herring")
    page.reload()
    assert page.input_value("[aria-label=technique]") == "Red_Herring"
    assert not page.is_checked("[value=missed]")
    assert get_listed_names(page) == ["en 10"]
    assert get_line_top(page, PARAGRAPH_20) == pytest.approx(50, abs=1)
    page.go_back()
    page.go_back()
    assert page.is_checked("[value=missed]")
    assert get_count_text(page) == "74 cases in 43 articles"
    assert get_line_top(page, PARAGRAPH_20) == pytest.approx(50, abs=1)


def test_viewer_skip_link_keeps_filters_and_position(page, url):
    page.goto(url)
    scroll_to_paragraph_20(page)
    page.uncheck("[value=correct]")
    page.click("#skip")
    assert not page.is_checked("[value=correct]")
    assert get_line_top(page, PARAGRAPH_20) == pytest.approx(50, abs=1)


def test_viewer_space_in_open_article_scrolls_down(page, url):
    page.goto(url)
    scroll_to_paragraph_20(page)
    scroll_y = page.evaluate("scrollY")
    page.keyboard.press("Space")
    assert get_open_name(page) == "en 10"
    page.wait_for_function("limit => scrollY > limit", arg=scroll_y + 300)


@pytest.mark.parametrize(
    ("facet", "value", "expected"), [("language", "ar", "ar 2"), ("technique", "Slogans", "en 1")]
)
def test_viewer_facet_that_excludes_open_article_opens_first_match(
    page, url, facet, value, expected
):
    page.goto(url)
    scroll_to_paragraph_20(page)
    page.select_option(f"[aria-label={facet}]", value)
    assert "en 10" not in get_listed_names(page)
    assert get_open_name(page) == expected
    assert page.locator("#viewer").bounding_box()["y"] == pytest.approx(0, abs=1)


def test_viewer_search_finds_phrase_in_closed_article(page, url):
    page.goto(url)
    page.locator("#find").press_sequentially("it's a needle (")
    assert get_listed_names(page) == ["en 10"]
    assert_box_covers_text(page, ".hit", "It’s a  Needle (")
    assert 0 < page.locator(".hit").bounding_box()["y"] < DESKTOP["height"]
    page.go_back()
    assert page.input_value("#find") == ""
    assert len(get_listed_names(page)) == 43


def test_viewer_search_ignores_diacritics_and_hamza(page, url):
    page.goto(url)
    cases = {"Jansa": "Janša", "lodz": "Łódź", "اسرائيل": "إِسْرَائِيلُ", "مدرسه": "مدرسة"}
    for query, text in cases.items():
        page.fill("#find", query)
        assert page.locator(".preview mark").all_text_contents() == [text]
        assert_box_covers_text(page, ".hit", text)


def test_viewer_search_for_id_opens_that_article(page, url):
    page.goto(url)
    cases = {"49": "en 49", "article9.txt": "en 9", "en 10": "en 10", "4": "en 14"}
    for query, name in cases.items():
        page.fill("#find", query)
        assert get_open_name(page) == name


def test_viewer_back_after_second_search_returns_to_opened_result(page, url):
    page.goto(url)
    page.locator("#find").press_sequentially("council")
    scroll_to_paragraph_20(page)
    page.fill("#find", "")
    page.locator("#find").press_sequentially("five")
    assert get_open_name(page) == "en 1"
    page.go_back()
    assert page.input_value("#find") == "council"
    assert get_open_name(page) == "en 10"
    assert get_line_top(page, PARAGRAPH_20) == pytest.approx(50, abs=1)


def test_viewer_enter_in_search_box_steps_through_hits_across_articles(page, url):
    page.goto(url)
    page.fill("#find", "council")
    for _ in range(7):
        page.press("#find", "Enter")
    assert get_open_name(page) == "en 9"
    assert get_selection_text(page)[:10] == "Hit 8 of 8"
    page.press("#find", "Enter")
    assert get_open_name(page) == "en 10"
    assert get_selection_text(page)[:12] == "Hit 1 of 240"
    page.press("#find", "Shift+Enter")
    assert get_open_name(page) == "en 9"
    assert get_selection_text(page)[:10] == "Hit 8 of 8"


def test_viewer_next_and_previous_step_through_marks_in_text_order(page, url):
    page.goto(f"{url}#open=en/1")
    page.click("#next")
    assert "2–5" in get_selection_text(page)
    page.keyboard.press("n")
    assert "6–20" in get_selection_text(page)
    page.keyboard.press("p")
    page.click("#previous")
    assert get_open_name(page) == "ar 2"
    assert "6–9" in get_selection_text(page)


def test_viewer_on_phone_keeps_legend_and_focus_visible(page, url):
    page.set_viewport_size(PHONE)
    page.goto(f"{url}#open=en/49")
    toolbar = page.locator("#controls").bounding_box()
    assert toolbar["y"] == 0
    assert toolbar["height"] < 160
    assert "gold above, predicted below" in page.inner_text("#controls")
    page.focus("article[data-key='en/49'] button")
    for _ in range(25):
        page.keyboard.press("Shift+Tab")
        focus_top = page.evaluate("document.activeElement.getBoundingClientRect().top")
        assert focus_top >= toolbar["height"]


def test_viewer_on_phone_focus_on_toolbar_keeps_position(page, url):
    page.set_viewport_size(PHONE)
    page.goto(url)
    scroll_to_paragraph_20(page)
    page.focus("#next")
    page.keyboard.press("Tab")
    assert get_line_top(page, PARAGRAPH_20) == pytest.approx(50, abs=1)


def test_viewer_on_phone_shows_controls_unclipped(page, url):
    page.set_viewport_size(PHONE)
    page.goto(f"{url}#open=en/1")
    page.click("summary")
    script = "elements => elements.filter(e => e.scrollWidth > e.clientWidth + 1).length"
    assert page.locator("#controls, #controls *").evaluate_all(script) == 0
    assert page.locator("[aria-label=technique]").bounding_box()["width"] > 300
    assert page.locator("#legend small").first.is_visible()


def test_page_on_phone_scrolls_table_under_its_first_column(page, url):
    page.set_viewport_size(PHONE)
    page.goto(url)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    table = page.locator("[aria-label='By technique']")
    first_cell_left = table.locator("td").first.bounding_box()["x"]
    assert table.evaluate("table => { table.scrollLeft = 50; return table.scrollLeft }") == 50
    assert table.locator("td").first.bounding_box()["x"] == first_cell_left


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE])
def test_page_chart_text_is_at_least_10_pixels(page, url, viewport):
    page.set_viewport_size(viewport)
    page.goto(url)
    script = """texts => texts.map(text => {
        const { a, b } = text.getScreenCTM();
        return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
    })"""
    assert min(page.locator("svg:visible text").evaluate_all(script)) >= 10
    assert page.locator("[aria-label='F1 by technique']:visible").count() == 1


def test_page_threshold_chart_draws_size_limit_at_its_value(page, url):
    page.goto(url)
    assert "my-system.txt" in page.inner_text("h1")
    chart = page.locator("figure[aria-label*=threshold]")
    ticks = [chart.get_by_text(tick, exact=True).bounding_box() for tick in ("400", "600")]
    midpoint = sum(tick["y"] + tick["height"] / 2 for tick in ticks) / 2
    line = chart.locator("#limit").bounding_box()
    assert line["y"] + line["height"] / 2 == pytest.approx(midpoint, abs=3)
