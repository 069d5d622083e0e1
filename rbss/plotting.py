"""The book's look: one colour per method, figures with alternative text, and sliders."""

import html
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbss.core.extras import needs_extra

with needs_extra("plot"):
    import matplotlib.pyplot as plt
    from IPython.display import display
    from matplotlib.axes import Axes
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

__all__ = ["COLOURS", "LABELS", "Panel", "Trace", "show", "slider", "stack_spectra", "use_style"]

# Okabe and Ito's palette, extended with Tol's. Names that share a colour never share a figure.
_STYLES = {
    "consensus": ("Consensus", "#0072B2"),
    "ramca": ("rAMCA", "#D55E00"),
    "amca": ("AMCA", "#009E73"),
    "rgmca": ("rGMCA", "#E69F00"),
    "gmca": ("GMCA", "#56B4E9"),
    "pcp-gmca": ("PCP + GMCA", "#CC79A7"),
    "beta-ica": ("β-ICA", "#332288"),
    "fastica": ("FastICA", "#882255"),
    "picard": ("Picard", "#999933"),
    "mcr": ("MCR-ALS", "#117733"),
    "oracle": ("Oracle", "#000000"),
    "rddr": ("RDDR", "#0072B2"),
    "rsdsr": ("RSDSR", "#D55E00"),
    "omp": ("OMP", "#009E73"),
    "pca": ("PCA", "#CC79A7"),
    "lof": ("LOF", "#E69F00"),
    "truth": ("Truth", "#000000"),
    "data": ("Data", "#8C8C8C"),
    "sources": ("Sources", "#4477AA"),
    "outliers": ("Outliers", "#EE6677"),
}
#: The name to print for each method, and for "truth", "data", "sources" and "outliers".
LABELS = {key: label for key, (label, _) in _STYLES.items()}
#: The colour of each key of `LABELS`, from palettes made for colour-blind readers.
COLOURS = {key: colour for key, (_, colour) in _STYLES.items()}
_CYCLE = ["#4477AA", "#EE6677", "#228833", "#CCBB44", "#66CCEE", "#AA3377", "#777777"]


def use_style() -> None:
    """Give every later matplotlib figure the book's size, type and colours.

    Examples
    --------
    >>> with plt.rc_context():
    ...     use_style()
    ...     plt.rcParams["axes.spines.top"]
    False
    """
    plt.rc("figure", figsize=(7.5, 3.4))
    plt.rc("figure.constrained_layout", use=True)
    plt.rc("font", size=11)
    plt.rc("axes", prop_cycle=f"cycler(color={_CYCLE})", titlesize="medium")
    plt.rc("axes.spines", top=False, right=False)
    plt.rc("lines", linewidth=1.4, markersize=4)
    plt.rc("legend", frameon=False, fontsize="small")


def show(figure: Figure, alt: str) -> None:
    """Display a figure as PNG, with a description for readers who cannot see it, and close it.

    The description is also written into the PNG, which is where the book's build reads it.

    Examples
    --------
    >>> show(plt.figure(), "An empty figure.")
    {'image/png': ..., 'text/plain': 'An empty figure.'}
    """
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=150, bbox_inches="tight", metadata={"Description": alt})
    plt.close(figure)
    bundle = {"image/png": png.getvalue(), "text/plain": alt}
    display(bundle, metadata={"image/png": {"alt": alt}}, raw=True)


def stack_spectra(
    ax: Axes,
    axis: ArrayLike,
    spectra: ArrayLike,
    names: Sequence[str] = (),
    *,
    step: float | None = None,
    xlabel: str = "Chemical shift (ppm)",
    **style: Any,
) -> float:
    """Draw spectra, shape (n, t), one under another on an axis of shape (t,).

    The axis runs right to left when `xlabel` says ppm. `style` goes to ``ax.plot``. Returns the
    distance between baselines: pass it as `step` to draw a second set over the first.

    Examples
    --------
    >>> stack_spectra(Figure().subplots(), [1, 2, 3], [[0, 10, 0], [5, 0, 0]], ["a", "b"])
    11.0
    """
    rows = np.atleast_2d(spectra)
    step = step or 1.1 * float(np.ptp(rows, axis=1).max()) or 1.0
    baselines = -step * np.arange(len(rows))
    style = {"color": COLOURS["sources"], "linewidth": 0.9, **normalize_kwargs(style, Line2D)}
    lines = ax.plot(axis, rows.T + baselines, **style)
    plt.setp(lines[1:], label="_nolegend_")
    if len(names):
        ax.set_yticks(baselines, names, parse_math=False)
    elif len(ax.lines) == len(lines):
        ax.set_yticks([])
    ax.set_xlabel(xlabel, parse_math=False)
    ax.xaxis.set_inverted("ppm" in xlabel)
    ax.margins(x=0)
    return step


@dataclass(frozen=True)
class Trace:
    """A line, or `points`, in a `Panel`.

    Each of `x` and `y` is one 1-D array, for every frame, or a sequence with a 1-D array per
    frame. A `name` that is a key of `LABELS` takes that label and colour; "" has no legend entry.
    NaN breaks a line.
    """

    name: str
    x: Any
    y: Any
    points: bool = False
    colour: str | None = None
    size: float = 4


@dataclass(frozen=True)
class Panel:
    """One set of axes of a `slider`. Limits cover all frames unless given; (10, 0) reverses."""

    xlabel: str
    ylabel: str
    traces: Sequence[Trace]
    xlim: tuple[float, float] | None = None
    ylim: tuple[float, float] | None = None
    xlog: bool = False
    ylog: bool = False


def slider(
    title: str,
    values: Sequence[float],
    panels: Sequence[Panel],
    *,
    alt: str,
    captions: Sequence[str] | None = None,
    start: int = 0,
) -> None:
    """Display precomputed frames, one per value, under a slider that needs no kernel or network.

    `captions` holds a line of text per frame, and `start` is the index of the first frame shown.
    Labels and captions are plain text: write λ, not LaTeX.

    Examples
    --------
    >>> x, rates = np.linspace(0, 1), [1, 2, 4]
    >>> decay = Trace("decay", x, [np.exp(-rate * x) for rate in rates])
    >>> slider("Rate", rates, [Panel("Time (s)", "Signal", [decay])], alt="Faster decays.")
    {'text/html': ..., 'text/plain': 'Faster decays.'}
    """
    with needs_extra("plot"):
        from bokeh import embed, layouts, models, resources

    notes = [""] * len(values) if captions is None else captions
    texts = [html.escape(note) for _, note in zip(values, notes, strict=True)]
    wide: dict[str, Any] = {"sizing_mode": "stretch_width", "styles": {"font-size": "15px"}}
    caption = models.Div(text=texts[start], disable_math=True, **wide)
    # The slider counts frames, so that the values need not be evenly spaced.
    labels = [np.format_float_positional(v, 4, fractional=False, trim="-") for v in values]
    readout = models.CustomJSTickFormatter(args={"labels": labels}, code="return labels[tick]")
    control = models.Slider(start=0, end=max(len(values) - 1, 1), value=start, title=title, **wide)
    control.update(format=readout, tooltips=False, margin=(5, 15, 15, 15), bar_color=_CYCLE[0])
    plots, sources, frames = zip(*(_plot(p, len(values), start) for p in panels), strict=True)
    update = models.CustomJS(
        args=dict(sources=sources, frames=frames, caption=caption, texts=texts),
        code="""const k = cb_obj.value % texts.length;
            caption.text = texts[k];
            sources.flat().forEach((source, i) => {
                const [x, y] = frames.flat()[i].map((arrays) => arrays[k % arrays.length]);
                source.data = {x, y};
            });""",
    )
    control.js_on_change("value", update)
    row = layouts.row(list(plots), sizing_mode="stretch_width", styles={"flex-wrap": "wrap"})
    page = embed.file_html(layouts.column(control, row, caption, **wide), resources.INLINE, title)
    # A frame keeps bokeh's scripts apart from those of the page or of Jupyter, and grows to fit.
    page += """<style>html, body {height: auto}</style><script>new ResizeObserver(() => {
        frameElement.style.height = document.body.scrollHeight + 10 + "px";
    }).observe(document.body)</script>"""
    frame = (
        f'<iframe class="rbss-slider" title="{html.escape(alt)}" srcdoc="{html.escape(page)}" '
        'style="width: 100%; height: 420px; border: 0; background: white"></iframe>'
    )
    display({"text/html": frame, "text/plain": alt}, raw=True)


def _plot(panel: Panel, n_frames: int, start: int) -> tuple[Any, list[Any], list[Any]]:
    """A bokeh plot of one frame, with each trace's data source and its x and y for all frames."""
    from bokeh import models, plotting

    frames = [[_frames(t.x, n_frames), _frames(t.y, n_frames)] for t in panel.traces]
    options: dict[str, Any] = {}
    for i, (xy, log) in enumerate([("x", panel.xlog), ("y", panel.ylog)]):
        seen = np.concatenate([array for trace in frames for array in trace[i]])
        options[f"{xy}_range"] = getattr(panel, f"{xy}lim") or _limits(seen, log)
        options[f"{xy}_axis_label"] = getattr(panel, f"{xy}label")
        options[f"{xy}_axis_type"] = "log" if log else "linear"
    plot: Any = plotting.figure(tools="", toolbar_location=None, frame_height=260, **options)
    plot.update(sizing_mode="stretch_width", min_width=260)
    plot.axis.axis_label_text_font_style = "normal"
    sources, legend = [], []
    for i, (trace, (xs, ys)) in enumerate(zip(panel.traces, frames, strict=True)):
        sources.append(
            models.ColumnDataSource({"x": xs[start % len(xs)], "y": ys[start % len(ys)]})
        )
        colour = trace.colour or COLOURS.get(trace.name, _CYCLE[i % len(_CYCLE)])
        look = {"size": trace.size, "alpha": 0.75} if trace.points else {"line_width": 2}
        draw = plot.scatter if trace.points else plot.line
        glyph = draw("x", "y", source=sources[-1], color=colour, **look)
        if trace.name:
            legend.append((LABELS.get(trace.name, trace.name), [glyph]))
    key = models.Legend(items=legend, ncols=2, location="center", border_line_color=None, padding=0)
    if legend:
        plot.add_layout(key, "below")
    return plot, sources, frames


def _frames(data: Any, n_frames: int) -> list[Any]:
    """One array per frame, or a single one for all. Single precision halves the page's weight."""
    arrays = data if len(data) and np.ndim(data[0]) else [data]
    if len(arrays) not in (1, n_frames):
        raise ValueError(f"A trace has {len(arrays)} frames, but the slider has {n_frames} values.")
    return [np.asarray(array, dtype=np.float32) for array in arrays]


def _limits(seen: Any, log: bool) -> tuple[float, float]:
    seen = np.log10(seen[seen > 0]) if log else seen
    seen = seen[np.isfinite(seen)]
    low, high = (float(seen.min()), float(seen.max())) if seen.size else (0.0, 1.0)
    margin = 0.05 * (high - low) or 0.5
    return (10 ** (low - margin), 10 ** (high + margin)) if log else (low - margin, high + margin)
