"""Recompute the experiments of the rAMCA paper. If it is interrupted, repeat it to resume."""

import argparse
from pathlib import Path

from rbss.experiments import STUDIES, run_study


def main(arguments: list[str] | None = None) -> None:
    """Run the command line."""
    labels = sorted({label for study in STUDIES.values() for label in study.methods})
    parser = argparse.ArgumentParser("python -m rbss.experiments", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="where to write a CSV and a JSON file per study")
    add("--runs", type=int, default=48, help="problems at each point (default: 48)")
    add("--seed", type=int, default=0, help="the seed of the whole experiment (default: 0)")
    add("--jobs", type=int, default=-1, help="worker processes (default: one per core)")
    add("--studies", nargs="+", choices=STUDIES, default=list(STUDIES), help="(default: all)")
    add("--methods", nargs="+", choices=labels, metavar="NAME", help="replace only their rows")
    given = parser.parse_args(arguments)
    # One file for all studies: they share points, and a finished study survives an interruption.
    checkpoint = given.folder / "unfinished-sweep-studies.sqlite"
    options = dict(runs=given.runs, seed=given.seed, n_jobs=given.jobs, checkpoint=checkpoint)
    try:
        for number, name in enumerate(given.studies, 1):
            if set(given.methods or labels) & set(STUDIES[name].methods):
                print(f"Study {number} of {len(given.studies)}: {name}", flush=True)
                table = run_study(name, given.folder, methods=given.methods, **options)
                print(f"{len(table)} rows, of which {(table.error != '').sum()} raised an error")
    except (ValueError, OSError) as error:
        parser.error(str(error))
    except KeyboardInterrupt:
        parser.exit(130, "Interrupted: repeat the command to resume.\n")
    checkpoint.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
