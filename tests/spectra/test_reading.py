import re

import numpy as np
import pytest

from rbss import read_spectra
from rbss.spectra import reading

AXIS = np.linspace(1, 9, 33)
X = np.round([1 / (0.5 + (AXIS - 3) ** 2), -0.25 + 2 / (0.5 + (AXIS - 6) ** 2)], 4)


def table(axis=AXIS, spectra=X, header="ppm,a,b"):
    rows = np.column_stack([axis, *spectra])
    return "\n".join([header, *(",".join(map(repr, row)) for row in rows.tolist())]) + "\n"


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


CLEAN = table()
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "title": "Run 7, 25 °C\n\n" + CLEAN,
    "comments": "# from the lab\n" + CLEAN.replace("\n2.0,", "\n# lamp changed\n2.0,"),
    "blank rows": CLEAN.replace("\n2.0,", "\n\n,,\n2.0,") + "\n\n",
    "byte order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "empty first header cell": CLEAN.removeprefix("ppm"),
    "commented header": "# " + CLEAN.replace(",", " "),
    "footer": CLEAN + "\n[Comments]\nScans,16\n",
    "falling axis": table(AXIS[::-1], X[:, ::-1]),
    "repeated axis": table(spectra=[X[0], AXIS, X[1]], header="ppm,a,ppm,b"),
    "row numbers": table(np.arange(33), [AXIS, *X], ",ppm,a,b"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_text_read_alike(tmp_path, form):
    spectra = read_spectra(write(tmp_path / "x.csv", FORMS[form]))
    np.testing.assert_array_equal(spectra.axis, AXIS)
    np.testing.assert_array_equal(spectra.intensities, X)
    assert spectra.names == ("a", "b")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    spectra = read_spectra(write(tmp_path / "x.txt", table(header="ppm,café,5 µM"), encoding))
    assert (spectra.names, spectra.unit) == (("café", "5 µM"), "ppm")


@pytest.mark.parametrize(
    ("above", "separator", "below", "unit"),
    [
        ("TITLE\tx\nXUNITS\t1/CM\nNPOINTS\t33\nXYDATA", "\t", "\n##### Extended\nScans\t4", "cm-1"),
        ("#Wavenumber\t\t#Intensity", "\t", "", "cm-1"),
        ("Pixels: 33\n>>>>>Begin Spectral Data<<<<<", "\t", ">>>>>End Spectral Data<<<<<", ""),
        ("##NAMES=Quartz\n##LOCALITY=Linopolis, Brazil", ", ", "##END=\n", ""),
        ("sample,,\nWavelength (nm),Abs,", ",", "\nsample,\nScan rate,600", "nm"),
        ("PE IR\n-1\n4.0\n#GR\n33\n8\n#DATA", "\t", "", ""),
        ('"run 1 - RawData"\n"Wavelength nm.","Abs."', ",", "", "nm"),
        ("Raman shift (cm-1)  Intensity", "  ", "", "cm-1"),
    ],
)
def test_layouts_like_those_of_instruments(tmp_path, above, separator, below, unit):
    text = above + table(spectra=X[:1], header="").replace(",", separator) + below
    spectra = read_spectra(write(tmp_path / "x.txt", text))
    np.testing.assert_array_equal([spectra.axis, *spectra.intensities], [AXIS, X[0]])
    assert spectra.unit == unit


def test_numbers_as_names(tmp_path):
    assert read_spectra(write(tmp_path / "x.csv", table(header=",0,0.5"))).names == ("0", "0.5")


def test_folder_in_natural_order(tmp_path):
    for number in (10, 2, 1):
        write(tmp_path / f"{number}.csv", table(spectra=[number * X[0]], header="ppm,y"))
    write(tmp_path / "README.txt", "Three runs.")
    write(tmp_path / "output" / "amounts.csv", CLEAN)
    spectra = read_spectra(tmp_path)
    assert spectra.names == ("1", "2", "10")
    np.testing.assert_array_equal(spectra.intensities, np.outer([1, 2, 10], X[0]))


def test_files_of_one_name_are_told_apart(tmp_path):
    paths = [write(tmp_path / day / "x.csv", table(spectra=X[:1], header="")) for day in "ba"]
    assert read_spectra(paths).names == ("b/x", "a/x")


def test_grids_are_resampled_on_their_overlap(tmp_path):
    for name, axis in {"a": np.linspace(0, 8, 90), "b": np.linspace(10, 2, 201)}.items():
        write(tmp_path / f"{name}.csv", table(axis, [np.sin(axis)], "ppm,y"))
    spectra = read_spectra(tmp_path)
    np.testing.assert_allclose(spectra.axis, np.linspace(2, 8, 151))
    np.testing.assert_allclose(spectra.intensities, [np.sin(spectra.axis)] * 2, atol=1e-5)
    write(tmp_path / "c.csv", table(AXIS + 20))
    with pytest.raises(ValueError, match=r"c\.csv .* does not overlap"):
        read_spectra(tmp_path)


def test_units_must_agree(tmp_path):
    write(tmp_path / "a.csv", CLEAN)
    write(tmp_path / "b.csv", table(header="Wavenumber,a,b"))
    with pytest.raises(ValueError, match=r"b\.csv is in cm-1"):
        read_spectra(tmp_path)


@pytest.mark.parametrize("line", [2, 3, 20, 34])
@pytest.mark.parametrize("column", [0, 1, 2])
@pytest.mark.parametrize("cell", ["", "n/a", "nan", "#N/A"])
def test_bad_cell_names_file_and_line(tmp_path, line, column, cell):
    rows = [row.split(",") for row in CLEAN.splitlines()]
    rows[line - 1][column] = cell
    with pytest.raises(ValueError, match=rf"x\.csv: .*line {line}\b"):
        read_spectra(write(tmp_path / "x.csv", "\n".join(map(",".join, rows))))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN[: CLEAN.rindex(",")], "line 34 has 2 values"),
        (CLEAN + CLEAN.partition("\n")[2], "turns back at line 35"),
        (table(AXIS + 400, header="0,1,2"), "line 1 looks like a header"),
        ("x;y\n1;987\n2;1,234\n3;456\n", "line 3 .* ambiguous"),
        ("x\ty\n1\t98.5\n2\t1,234.5\n3\t7.5\n", "line 3.* thousands"),
        (table(AXIS[:2], np.ones((40, 2)) * 5, ""), "seem to be rows"),
        (table(np.arange(60), [np.sin(np.arange(60)), np.arange(60) / 7], ""), "another axis"),
        ("ppm,a,b\n1,2,\n2,3,\n", "line 2 has fewer values"),
        ("", "no table"),
        ("PK\3\4\0\0\0", "binary"),
    ],
)
def test_unusable_text(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read_spectra(write(tmp_path / "x.csv", text))


def test_missing_and_oversized_files(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        read_spectra(tmp_path / "absent")
    with open(tmp_path / "huge.csv", "wb") as file:
        file.truncate(reading.MAX_FILE_BYTES + 1)
    with pytest.raises(ValueError, match="limit of 200 MB"):
        read_spectra(tmp_path)


@pytest.mark.parametrize(("label", "full"), [("%T", 100), ("Transmittance", 1)])
def test_transmittance_in_text(tmp_path, label, full):
    text = table(spectra=[full * 10 ** -X[0]], header=f"cm-1,{label}")
    np.testing.assert_allclose(read_spectra(write(tmp_path / "x.csv", text)).intensities, X[:1])


COUNTS = np.array([5, 5, 5, 17, 29, 41, 530, -12, -12, 0, 3, 3])


def bruker(folder, exponent=0, dtype="<i4", nucleus="1H"):
    procs = {"SI": 12, "OFFSET": 11, "SF": 400, "SW_p": 4800, "NC_proc": exponent}
    procs |= {"BYTORDP": int(dtype[0] == ">"), "DTYPP": 2 * (dtype[1] == "f")}
    write(folder / "pdata/1/procs", "".join(f"##${k}= {v}\n" for k, v in procs.items()))
    write(folder / "acqus", f"##$NUC1= <{nucleus}>\n")
    write(folder / "fid", "")
    (COUNTS * 2**-exponent).astype(dtype).tofile(folder / "pdata/1/1r")
    return folder


def test_bruker_scale_order_and_axis(tmp_path):
    for name, exponent, dtype in [("1", 0, "<i4"), ("2", -3, ">i4"), ("10", 0, "<f8")]:
        bruker(tmp_path / name, exponent, dtype)
    spectra = read_spectra(tmp_path)
    assert (spectra.names, spectra.unit) == (("1", "2", "10"), "ppm")
    np.testing.assert_allclose(spectra.axis, np.arange(12))
    np.testing.assert_array_equal(spectra.intensities, [COUNTS[::-1]] * 3)
    for inner in ("2", "2/pdata", "2/pdata/1", "2/pdata/1/1r"):
        np.testing.assert_array_equal(read_spectra(tmp_path / inner).intensities, [COUNTS[::-1]])


def test_bruker_faults(tmp_path):
    bruker(tmp_path / "1")
    processed = bruker(tmp_path / "2", nucleus="13C") / "pdata/1/1r"
    with pytest.warns(UserWarning, match="different nuclei"):
        read_spectra(tmp_path)
    processed.write_bytes(processed.read_bytes()[:-8])
    with pytest.raises(ValueError, match=r"1r: .*truncated"):
        read_spectra(tmp_path)
    processed.rename(processed.with_name("2rr"))
    with pytest.raises(ValueError, match=r"2-D experiment.*processed 1-D spectrum"):
        read_spectra(tmp_path)
    processed.with_name("2rr").unlink()
    with pytest.raises(ValueError, match=r"FID.*processed 1-D spectrum"):
        read_spectra(tmp_path)


TABLES = {
    "plain": "0 5 5 5 17 29 41\n6 5.3E+02 -12 -12 0 3 3",
    "packed": "0+5+5+5+17+29+41\n6+530-12-12+0+3+3",
    "squeezed": "0EEEA7B9D1\n6E30a2a2@CC",
    "differences": "0E%%J2J2J2\n5D1M89n42%J2L%\n11C",
    "duplicates": "0EUJ2U\n5D1M89n42\n7a2TJ2L%  $$ a comment\n11C",
    "mixed": "0 5%%J2J2J2\n5 41M89n42%J2L%",
}
EVEN = "##FIRSTX=0\n##LASTX=11\n##NPOINTS=12\n##XYDATA=(X++(Y..Y))\n"


def jcamp(body, kind="INFRARED SPECTRUM", head="##XUNITS=1/CM\n"):
    return f"##TITLE=t\n##JCAMP-DX=5.01\n##DATA TYPE={kind}\n{head}{body}\n##END=\n"


@pytest.mark.parametrize("form", TABLES)
def test_jcamp_compressions(tmp_path, form):
    spectra = read_spectra(
        write(tmp_path / "x.jdx", jcamp("##YFACTOR=0.5\n" + EVEN + TABLES[form]))
    )
    np.testing.assert_array_equal(spectra.intensities, [COUNTS / 2])
    np.testing.assert_array_equal(spectra.axis, np.arange(12))
    assert spectra.unit == "cm-1"


@pytest.mark.parametrize("label", ["XYDATA", "XYPOINTS"])
def test_jcamp_uneven_axis_and_transmittance(tmp_path, label):
    body = f"##XFACTOR=2\n##YUNITS=TRANSMITTANCE\n##{label}=(XY..XY)\n50, 1; 51, 0.1\n60, 1e-2"
    spectra = read_spectra(write(tmp_path / "x.dx", jcamp(body)))
    np.testing.assert_allclose([spectra.axis, *spectra.intensities], [[100, 102, 120], [0, 1, 2]])


@pytest.mark.parametrize(
    ("reference", "top"),
    [
        ("", 11),
        ("##.SHIFT REFERENCE=INTERNAL, CDCl3, 3, 7.5\n", 9.5),
        ("##.SHIFT REFERENCE=(INTERNAL, DMSO, 0, 8.5)\n", 8.5),
        ("##.SHIFT REFERENCE=(INTERNAL, TMS, 0, 0)\n", 11),
        ("##$OFFSET=10.5\n", 10.5),
    ],
)
def test_jcamp_nmr_ntuples_and_reference(tmp_path, reference, top):
    body = (
        "##.OBSERVE FREQUENCY=100\n##NTUPLES=NMR SPECTRUM\n##SYMBOL=X,R,I\n##VAR_DIM=12,12,12\n"
        "##UNITS=HZ,,\n##FIRST=1100,0,0\n##LAST=0,0,0\n##FACTOR=100,3,7\n"
        f"##PAGE=N=1\n##DATA TABLE=(X++(R..R)), XYDATA\n{TABLES['duplicates']}\n"
        "##PAGE=N=2\n##DATA TABLE=(X++(I..I)), XYDATA\n0@S2\n##END NTUPLES=NMR SPECTRUM"
    )
    spectra = read_spectra(write(tmp_path / "x.dx", jcamp(body, "NMR SPECTRUM", reference)))
    np.testing.assert_array_equal(spectra.intensities, [3 * COUNTS[::-1]])
    np.testing.assert_allclose(spectra.axis, top - np.arange(12)[::-1], atol=1e-12)
    assert spectra.unit == "ppm"


def test_jcamp_linked_blocks(tmp_path):
    blocks = [jcamp(EVEN + TABLES["plain"], kind) for kind in ("NMR FID", "UV/VIS", "UV/VIS")]
    spectra = read_spectra(write(tmp_path / "x.dx", jcamp("".join(blocks), "LINK")))
    np.testing.assert_array_equal(spectra.intensities, [COUNTS] * 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (jcamp(EVEN + TABLES["plain"], "NMR FID"), "FID.*processed 1-D spectrum"),
        (jcamp(EVEN + TABLES["plain"], "nD NMR SPECTRUM"), "2-D.*processed 1-D spectrum"),
        (jcamp(EVEN + TABLES["plain"])[:-7], "line 10 without ##END"),
        (jcamp(EVEN + TABLES["plain"][:-2]), "line 10 has 11 points"),
        (jcamp(EVEN + TABLES["plain"].replace("29", "?")), "line 9 .*non-numeric"),
        (jcamp(EVEN + TABLES["differences"].replace("J2", "J7", 1)), "check value on line 10"),
        (jcamp(EVEN + "0Es99999999999"), "line 9"),
        (jcamp("##PEAK TABLE=(XY..XY)\n1,2 3,4"), "no continuous spectrum"),
    ],
)
def test_unusable_jcamp(tmp_path, text, message):
    with pytest.raises(ValueError, match=rf"x\.dx: .*{message}"):
        read_spectra(write(tmp_path / "x.dx", text))
