import pytest
from IPython.core.interactiveshell import InteractiveShell
from papermill.translators import translate_parameters

from rbss.notebook import check_parameters, data_path

DECLARED = """
seed = 0
share = 0.1
widths = (1.0, 2.0)
align = True
n_sources = None  # type: int|None how many
paths = ""  # type: str|list[str]
anything = None
"""


@pytest.fixture
def check(monkeypatch):
    """Check parameters as papermill writes them, after the two cells that it would have run."""

    def check(**given):
        shell = type("Shell", (), {})()
        shell.user_ns = {"In": ["", DECLARED, translate_parameters("python3", "python", given)]}
        monkeypatch.setattr(InteractiveShell, "_instance", shell)
        monkeypatch.setattr(InteractiveShell, "instance", lambda: shell)
        return check_parameters()

    return check


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("seed", 3, 1.5),
        ("seed", 3, True),
        ("seed", 3, None),
        ("share", 1, "0,1"),
        ("widths", [3, 4.5], "[1,2]"),
        ("widths", [], ["wide"]),
        ("align", False, "false"),
        ("n_sources", 3, "three"),
        ("n_sources", None, 2.5),
        ("paths", ["a", "b"], [1]),
    ],
)
def test_only_a_wrong_type_stops_the_run(check, name, good, bad):
    check(**{name: good}, anything="at all")
    with pytest.raises(ValueError, match=f"'{name}' must be of type"):
        check(**{name: bad})


def test_an_unknown_name_gets_a_suggestion(check):
    with pytest.raises(ValueError, match=r"no parameter 'shar' \(did you mean 'share'\?\)"):
        check(shar=0.2)


def test_data_are_found_from_the_root_and_from_below_it(tmp_path, monkeypatch):
    (tmp_path / "data" / "series").mkdir(parents=True)
    (tmp_path / "notebooks").mkdir()
    for folder in (tmp_path, tmp_path / "notebooks"):
        monkeypatch.chdir(folder)
        assert data_path("series").samefile(tmp_path / "data" / "series")
    with pytest.raises(FileNotFoundError, match="clone of the project"):
        data_path("other")
