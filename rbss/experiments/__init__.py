"""Monte-Carlo sweeps, and the experiments of the rAMCA paper. Only here is the truth ever used."""

from rbss.core.extras import needs_extra

with needs_extra("experiments"):
    from rbss.experiments.methods import METHODS, oracle, tune
    from rbss.experiments.runner import sweep
    from rbss.experiments.storage import load_study, run_study
    from rbss.experiments.studies import STUDIES, Study
    from rbss.experiments.summary import performance_profile, summarise

__all__ = [
    "METHODS",
    "STUDIES",
    "Study",
    "load_study",
    "oracle",
    "performance_profile",
    "run_study",
    "summarise",
    "sweep",
    "tune",
]
