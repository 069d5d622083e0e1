import io

import numpy as np
import pytest
from bs4 import BeautifulSoup
from matplotlib.figure import Figure
from PIL import Image

from rbss import plotting
from rbss.plotting import Panel, Trace


@pytest.fixture
def shown(monkeypatch):
    bundles = []
    monkeypatch.setattr(plotting, "display", lambda bundle, **_: bundles.append(bundle))
    return bundles


def test_the_description_travels_inside_the_png(shown):
    plotting.show(Figure(), "Δ falls with α.")
    assert Image.open(io.BytesIO(shown[0]["image/png"])).info["Description"] == "Δ falls with α."


def test_separation_methods_differ_in_colour():
    methods = [
        "consensus",
        "gmca",
        "amca",
        "rgmca",
        "ramca",
        "pcp-gmca",
        "beta-ica",
        "fastica",
        "picard",
        "mcr",
        "oracle",
    ]
    assert len({plotting.COLOURS[method] for method in methods}) == len(methods)


def test_stacked_spectra_do_not_cross_and_ppm_runs_right_to_left():
    ax = Figure().subplots()
    spectra = np.random.default_rng(0).random((3, 50))
    step = plotting.stack_spectra(ax, np.arange(50), spectra, ["a", r"$\broken$", "c"])
    plotting.stack_spectra(ax, np.arange(50), spectra, step=step, c="black")
    heights = [line.get_ydata() for line in ax.lines]
    assert heights[0].min() > heights[1].max() and heights[1].min() > heights[2].max()
    np.testing.assert_array_equal(heights[:3], heights[3:])
    assert ax.xaxis_inverted()
    ax.figure.savefig(io.BytesIO())
    assert ax.get_yticklabels()[1].get_text() == r"$\broken$"


def test_a_slider_is_self_contained_and_keeps_text_as_text(shown):
    ragged = [np.arange(3), np.arange(5)]
    panel = Panel("x", "y", [Trace("ramca", ragged, ragged)], ylog=True)
    plotting.slider("λ", [1, 2], [panel], alt='a "quoted" <b>', captions=["m < n", "<i>x</i>"])
    frame = BeautifulSoup(shown[0]["text/html"], "html.parser").iframe
    assert frame["title"] == 'a "quoted" <b>'
    assert not BeautifulSoup(frame["srcdoc"], "html.parser").select("script[src], link[href]")
    assert "<i>x</i>" not in frame["srcdoc"]


def test_a_trace_with_the_wrong_number_of_frames_is_refused():
    panel = Panel("x", "y", [Trace("", [0, 1], np.ones((2, 2)))])
    with pytest.raises(ValueError, match="2 frames, but the slider has 3"):
        plotting.slider("λ", [1, 2, 3], [panel], alt="")
