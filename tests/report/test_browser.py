"""The page in headless Chromium, with markup wherever a user's text goes."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from skcalib.datasets import make_binary_predictions
from skcalib.report import calibration_report
from tests.report.reading import Page

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")

MODEL = "<script>top.ran=1</script>"
FEATURE = "</svg><mark>site"
LEVELS = ["<img src=x onerror=top.ran=1>", r"$\frac{a$ & <!--", "{{ 7 * 7 }}", "東京"]
TITLE, OUTCOME = "</title><mark>Study", '"><mark>died'
WIDTHS = (360, 1280)
# Each frame gives the page a width, which a headless window cannot go down to.
HARNESS = """<!DOCTYPE html><meta charset="utf-8">%s<pre></pre><script>
onload = () => {
  const found = [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = what => [...page.querySelectorAll(what)];
    return {
      ran: Boolean(window.ran),
      foreign: all("script, img, mark").length,
      title: page.title,
      text: page.body.innerText,
      drawn: all("svg text").map(text => text.textContent),
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      figures: all("svg").map(svg => svg.getBoundingClientRect().width),
    };
  });
  document.querySelector("pre").textContent = JSON.stringify(found);
};
</script>"""


def chromium(folder, *arguments):
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--disable-sync", f"--user-data-dir={folder / 'profile'}"),
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # it does not start as root otherwise
    command = [CHROMIUM, *flags, *arguments]
    done = subprocess.run(command, capture_output=True, check=True, timeout=180)
    return done.stdout.decode()


@pytest.fixture(scope="module")
def page():
    data = make_binary_predictions(800, slope=0.6, random_state=0)
    return calibration_report(
        data.y_true,
        {MODEL: data.y_proba, "a_very_long_name_" * 5: data.true_proba},
        subgroups={FEATURE: np.repeat(LEVELS, 200)},
        thresholds=[0.3],
        title=TITLE,
        outcome_name=OUTCOME,
    ).to_html()


def test_markup_stays_text_and_the_page_fits_a_phone(page, tmp_path):
    # Without the page's own ban on scripts, so that escaping alone is what is tested.
    page, n_policies = re.subn(r'<meta http-equiv="Content-Security[^>]*>', "", page)
    assert n_policies == 1
    frames = "".join(
        f'<iframe width="{width}" height="800" srcdoc="{html.escape(page)}"></iframe>'
        for width in WIDTHS
    )
    (tmp_path / "frames.html").write_text(HARNESS % frames, encoding="utf-8")
    dom = chromium(tmp_path, "--dump-dom", (tmp_path / "frames.html").as_uri())
    results = json.loads(Page(re.search("<pre>(.*?)</pre>", dom, re.DOTALL)[0]).text)

    assert len(results) == len(WIDTHS)
    for found in results:
        assert (found["ran"], found["foreign"], found["title"]) == (False, 0, TITLE)
        for text in MODEL, FEATURE, OUTCOME, *LEVELS:
            assert text in found["text"]
        assert {MODEL, FEATURE, *LEVELS[1:]} <= set(found["drawn"])
        assert found["overflow"] == 0
        assert len(found["figures"]) == 4
        assert min(found["figures"]) >= 300


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler's pdftotext")
def test_the_page_prints_whole(page, tmp_path):
    path, pdf = tmp_path / "report.html", tmp_path / "report.pdf"
    path.write_text(page, encoding="utf-8")
    chromium(tmp_path, "--no-pdf-header-footer", f"--print-to-pdf={pdf}", path.as_uri())
    printed = subprocess.check_output(["pdftotext", "-raw", pdf, "-"]).decode()
    assert printed.count("\f") <= 10
    # A table wider than the paper would lose its last column.
    intervals = re.findall(r'<span class="detail">(\([^<]* to [^<]*\))<', page)
    assert len(intervals) > 60
    words = " ".join(printed.split())
    wanted = [*map(html.unescape, intervals), MODEL, "Observed proportion", "TRIPOD+AI"]
    assert [text for text in wanted if text not in words] == []
