"""Rebuild docs/images/report.png from the example corpus. Needs playwright and chromium."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

import ldavi
from ldavi.report import Report

IMAGE = Path(__file__).parents[1] / "docs" / "images" / "report.png"


def main() -> None:
    corpus = ldavi.example_corpus()
    report = Report(ldavi.fit(corpus, 20), corpus, title="State of the Union addresses since 1946")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 930}, device_scale_factor=1.5)
        page.set_content(report.html)
        page.keyboard.type("/schools\n")
        page.keyboard.press("Escape")
        page.fill("#name", "Education")
        page.locator("h1").click()
        page.screenshot(path=IMAGE)


if __name__ == "__main__":
    main()
