"""The built book in Chromium, served on the loopback with every other request refused."""

import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import pytest
from bs4 import BeautifulSoup
from sphinx_external_toc.parsing import parse_toc_yaml

ROOT = Path(__file__).resolve().parents[2]
SITE = ROOT / "_build" / "html"
PAGES = list(parse_toc_yaml(ROOT / "_toc.yml"))
CHROMIUM = shutil.which("chromium")
PHONE = {"width": 375, "height": 700}

if not os.environ.get("RBSS_REQUIRE_SITE") and not (CHROMIUM and (SITE / "index.html").exists()):
    pytest.skip("needs the built book, and chromium on the PATH", allow_module_level=True)

from playwright.sync_api import expect, sync_playwright  # noqa: E402

expect.set_options(timeout=30_000)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def address():
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, address):
    """A page that fails its test on a console error or on a request to anywhere else."""
    faults = []
    page = browser.new_page(base_url=address)

    def refuse(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    page.route(lambda url: not url.startswith(address), refuse)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on(
        "console",
        lambda line: line.type == "error" and faults.append(str(line.location) + line.text),
    )
    yield page
    page.close()
    assert not faults


@pytest.fixture(scope="module")
def documents():
    return {
        (SITE / f"{name}.html").as_uri(): BeautifulSoup(
            (SITE / f"{name}.html").read_text("utf-8"), "html.parser"
        )
        for name in PAGES
    }


@pytest.mark.parametrize("name", PAGES)
def test_page_typesets_its_maths_and_fits_a_phone(page, name):
    page.set_viewport_size(PHONE)
    page.goto(f"{name}.html")
    expect(page.locator("article .math:not(:has(mjx-container))")).to_have_count(0)
    # MathJax shows a syntax error in a box, and an unknown command in red.
    assert page.locator("mjx-merror, mjx-mtext[style*='red']").all_text_contents() == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_no_markup_or_error_stream_shows_and_every_figure_is_described(documents):
    for url, document in documents.items():
        assert not document.select(".output.stderr, .output.traceback"), url
        for paragraph in document.select("article p"):
            text = "".join(s for s in paragraph.strings if not s.find_parent("code"))
            assert "$" not in text and "{cite" not in text, url
        for figure in document.select("article img, article iframe"):
            assert len(figure.get("alt", figure.get("title", "")).split()) >= 4, url


def test_no_internal_link_is_broken(documents):
    anchors = {url: {tag["id"] for tag in d.select("[id]")} for url, d in documents.items()}
    for url, document in documents.items():
        for tag in document.select("[href], [src]"):
            target = urlsplit(urljoin(url, tag.get("href") or tag.get("src", "")))
            if target.scheme == "file":
                assert Path(unquote(target.path)).exists(), (url, target.path)
                if target.fragment and (known := anchors.get(f"file://{target.path}")):
                    assert unquote(target.fragment) in known, (url, target.fragment)


def test_every_slider_changes_its_figure(page, documents):
    pages = [name for name, d in zip(PAGES, documents.values(), strict=True) if d.iframe]
    assert sum(len(d.select(".rbss-slider")) for d in documents.values()) >= 4
    for name in pages:
        page.goto(f"{name}.html")
        # Some sliders are inside solutions.
        solutions = page.locator(".toggle-hidden .admonition-title")
        solutions.evaluate_all("(titles) => titles.forEach((title) => title.click())")
        for frame in page.main_frame.child_frames:
            frame.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
            pixels = "(canvases) => canvases.map((canvas) => canvas.toDataURL()).join()"
            handle, pictures = frame.locator(".noUi-handle"), set()
            for key in ("Home", "End"):
                handle.press(key)
                frame.evaluate(
                    "new Promise((done) => setTimeout(requestAnimationFrame, 200, done))"
                )
                pictures.add(frame.locator("canvas").evaluate_all(pixels))
            assert len(pictures) == 2, name


def test_a_solution_opens(page):
    page.goto("notebooks/ramca.html")
    solution = page.locator(".solution.dropdown").first
    expect(solution).to_contain_class("toggle-hidden")
    closed = solution.bounding_box()["height"]
    solution.locator(".toggle-button").click()
    expect(solution.locator(".cell_output").first).to_be_visible()
    assert solution.bounding_box()["height"] > 2 * closed


def test_search_finds_the_delta_density(page):
    page.goto("search.html?q=delta-density")
    expect(page.locator("#search-results a[href*='notebooks/alpha']").first).to_be_visible()


def test_the_menu_works_on_a_phone(page):
    page.set_viewport_size(PHONE)
    page.goto("book/intro.html")
    link = page.locator(".bd-docs-nav a[href$='notebooks/primer.html']")
    expect(link).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").click()
    link.click()
    page.wait_for_url("**/notebooks/primer.html")


def test_each_chapter_downloads_as_the_notebook_that_the_tests_run(documents):
    for name, document in zip(PAGES, documents.values(), strict=True):
        if name.startswith("notebooks/"):
            link = document.select_one("a.btn-download-source-button")["href"]
            assert link == f"../_sources/{name}.ipynb"
            assert "To run this notebook" in (SITE / "notebooks" / link).read_text("utf-8")
