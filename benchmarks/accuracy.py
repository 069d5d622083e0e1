"""How often, how well and how fast the default method separates, beside rAMCA and FastICA."""

import time
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.decomposition import FastICA

import rbss
from rbss import metrics
from rbss.datasets import make_nmr, make_sparse
from rbss.experiments import oracle


def altered(random_state, strengths=1, noises=1, positive=False):
    """Return the paper's problem with uneven sources, uneven noise, or no negative entry."""
    p = make_sparse(random_state=random_state)
    A, S, O = p.mixing, p.sources, p.outliers
    noise = (p.X - A @ S - O) * np.geomspace(1, noises, len(A))[:, None]
    S = S / np.geomspace(1, strengths, len(S))[:, None]
    if positive:
        A, S, O, noise = abs(A), abs(S), abs(O), abs(noise)
    return replace(p, X=A @ S + O + noise, mixing=A, sources=S, outliers=O)


square = partial(make_sparse, n_channels=8)
REGIMES = {
    "No outliers": partial(make_sparse, outlier_share=0),
    "The paper's setting": make_sparse,
    "40% corrupted": partial(make_sparse, outlier_share=0.4),
    "85% corrupted": partial(make_sparse, outlier_share=0.85),
    "m = n": square,
    "m = n, 70% corrupted": partial(square, outlier_share=0.7),
    "Spikes in 2% of the entries": partial(
        make_sparse, outlier_share=0.02, outlier_pattern="entries"
    ),
    "Cauchy outliers": partial(make_sparse, outlier_dof=1),
    "50 times the noise": partial(make_sparse, noise_level=5.0),
    "Sources 30 times apart": partial(altered, strengths=30),
    "Noise 30 times apart": partial(altered, noises=30),
    "All positive": partial(altered, positive=True),
    "30% active": partial(make_sparse, activation=0.3),
    "t = 500": partial(make_sparse, n_samples=500),
    "m = n = 30": partial(make_sparse, 30, 30),
    "m = 300": partial(make_sparse, n_channels=300),
    "m = n, sources never zero": partial(square, source_shape=0.3),
    "NMR": make_nmr,
    "NMR, lines 12 wide": partial(make_nmr, width=12),
    "NMR, t = 3,000": partial(make_nmr, n_samples=3000),
    "m = n, 60% active": partial(square, activation=0.6),
    "m = n, t = 150": partial(square, n_samples=150),
    "m = n, 95% corrupted": partial(square, outlier_share=0.95),
}


def trial(p):
    n, domain = len(p.sources), "direct" if p.axis is None else "wavelet"
    clock = [time.process_time()]
    result = rbss.separate(p.X, n, domain=domain)
    clock.append(time.process_time())
    ica = FastICA(n, random_state=0).fit(p.X.T).mixing_
    clock.append(time.process_time())
    ramca = rbss.ramca(p.X, n, domain=domain).mixing
    recovered = [metrics.is_recovered(A, p.mixing) for A in (result.mixing, ramca, ica)]
    errors = [metrics.delta_a(A, p.mixing) for A in (result.mixing, oracle(p.X, n, p))]
    return *recovered, errors[0] / errors[1], *np.diff(clock), result.converged


def regimes(quick):
    for name, make in REGIMES.items():
        runs = np.array([trial(make(random_state=500 + run)) for run in range(2 if quick else 20)])
        right, ramca, ica, errors, ours, theirs, trusted = runs.T
        yield {
            "Regime": name,
            "Recovered": f"{right.mean():.0%}",
            "rAMCA": f"{ramca.mean():.0%}",
            "FastICA": f"{ica.mean():.0%}",
            "Error / oracle's": np.median(errors),
            "ms": 1000 * ours.mean(),
            "Time / FastICA's": ours.sum() / theirs.sum(),
            "Wrong, trusted": int((trusted > right).sum()),
            "Right, doubted": int((trusted < right).sum()),
        }
