"""Build the book and print its pages into _build/book.pdf. Needs Chromium on the PATH."""

import argparse
import io
import shutil
import subprocess
from pathlib import Path

from playwright.sync_api import sync_playwright
from pypdf import PdfWriter
from sphinx_external_toc.parsing import parse_toc_yaml

ROOT = Path(__file__).resolve().parents[1]
PDF = ROOT / "_build" / "book.pdf"
FOOTER = """<div style="font-size: 8px; margin: auto">
    <span class="title"></span>, page <span class="pageNumber"></span></div>"""
# Links between pages would point into this computer's files.
PREPARE = """async () => {
    document.querySelectorAll("a[href]:not([href^='http']):not([href^='#'])")
        .forEach((link) => link.removeAttribute("href"));
    await window.MathJax?.startup?.promise;
    await document.fonts.ready;
}"""


def print_page(page, name):
    page.goto((ROOT / "_build" / "html" / f"{name}.html").as_uri())
    page.evaluate(PREPARE)
    for frame in page.main_frame.child_frames:
        frame.wait_for_function("window.Bokeh?.documents[0]?.is_idle")
    return page.pdf(
        format="A4",
        margin=dict.fromkeys(["top", "right", "bottom", "left"], "15mm"),
        scale=0.8,
        outline=True,
        tagged=True,
        display_header_footer=True,
        header_template="<div></div>",
        footer_template=FOOTER,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-build", action="store_true", help="print the book as last built")
    arguments = parser.parse_args()
    chromium = shutil.which("chromium") or parser.error("Put Chromium on the PATH, as chromium.")
    if not arguments.no_build:
        subprocess.run(["jupyter-book", "build", ROOT, "-W", "--keep-going", "--all"], check=True)

    root = parse_toc_yaml(ROOT / "_toc.yml").root
    book = PdfWriter()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        # As wide as the paper, because the sliders do not redraw themselves while printing.
        page = browser.new_page(viewport={"width": 850, "height": 1200})
        page.emulate_media(media="print")
        for name in [root.docname, *root.child_files()]:
            book.append(io.BytesIO(print_page(page, name)))
    book.write(PDF)
    print(f"Wrote {PDF}")


if __name__ == "__main__":
    main()
