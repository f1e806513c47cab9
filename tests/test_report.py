"""report.html in a real browser."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import jaxmotif
from tests import generate, test_motifs

SEQUENCES, LABELS = generate.planted(0)
HOSTILE = "</td><script>document.title='x'</script><img src=x>"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page with no network, and checks that it asks for nothing and fits the window."""
    page, requests = browser.new_page(offline=True, viewport={"width": 800, "height": 600}), []
    page.on("request", lambda request: requests.append(request.url))

    def show(html):
        (tmp_path / "report.html").write_text(html, encoding="utf-8")
        page.goto((tmp_path / "report.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert page.evaluate("document.documentElement.scrollWidth") <= 800
        return page

    yield show
    page.close()


def test_motifs_curves_and_marked_examples(show):
    sequences, labels = test_motifs.noisy(0)
    model = jaxmotif.fit(sequences, labels, motifs=4)
    page = show(jaxmotif.html_report(model, sequences, labels))
    assert page.locator(".motif img").first.evaluate("image => image.naturalWidth") > 100
    assert f"{model.training['held_out']['auc']:.4f}" in page.inner_text(".facts")
    assert page.locator("#held-out polyline").bounding_box()["height"] > 150
    assert page.locator("#path circle").count() == len(model.training["path"])
    assert page.locator("h2").first.inner_text() == "Motifs"
    assert model.patterns[0].pattern in page.locator(".motif details code").all_text_contents()
    assert model.patterns[0].pattern not in page.locator(".patterns code").all_inner_texts()
    assert set(page.locator(".sequence").all_inner_texts()) <= set(sequences)
    assert len(page.locator(".sequence .level5").first.inner_text()) >= 4


def test_users_text_stays_text_and_phrases_stand_in_context(show):
    texts = [" ".join(s).replace("G", "<").replace("A", "img") for s in SEQUENCES]
    labels = [HOSTILE if label else "other" for label in LABELS]
    model = jaxmotif.fit(texts, labels)
    page = show(jaxmotif.html_report(model, texts, labels, ids=[HOSTILE] * len(texts)))
    assert page.locator("script, img").count() == 0 and page.title() == "jaxmotif report"
    assert HOSTILE in page.inner_text(".facts")
    assert page.locator(".patterns b").first.inner_text().strip() == model.patterns[0].pattern


@pytest.mark.parametrize(
    "sequences, labels, options, dots",
    [
        (SEQUENCES, np.array(LABELS) + np.linspace(0, 0.1, 300), {}, 200),
        ([s.encode() for s in SEQUENCES], np.repeat(["a", "b", "c"], [150, 75, 75]), {}, 0),
        (SEQUENCES, LABELS, {"penalty": 1e6}, 0),
        (SEQUENCES, LABELS, {"penalty": 5, "folds": 3, "positions": True, "max_gap": 1}, 0),
    ],
)
def test_each_kind_of_model(show, sequences, labels, options, dots):
    page = show(jaxmotif.html_report(jaxmotif.fit(sequences, labels, **options), sequences, labels))
    assert page.locator(".sequence").count() >= 3
    assert page.locator("#held-out circle").count() == dots


def test_no_report_removes_only_our_own_stale_one(tmp_path, command):
    (tmp_path / "data").write_text(
        "".join(f"{y} {s}\n" for y, s in zip(LABELS, SEQUENCES, strict=True))
    )
    (tmp_path / "motifs.meme").write_text("the user's own")
    fit = ["fit", tmp_path / "data", "-C", 5, f"--out={tmp_path}"]
    assert command(*fit)[0] == 0 and (tmp_path / "report.html").exists()
    assert command(*fit, "--report=false")[0] == 0 and not (tmp_path / "report.html").exists()
    assert (tmp_path / "motifs.meme").read_text() == "the user's own"
