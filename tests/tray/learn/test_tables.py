"""Tables as people save them."""

from pathlib import Path

import numpy as np
import openpyxl
import pytest

from livecam import SourceError
from livecam.options import SampleOptions
from livecam.tray.learn.samples import read_samples

CLEAN = "Area,Perimeter,roundness,Class\n28395,610.291,0.958,SEKER\n41487,815.9,0.783,BARBUNYA\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def read(content, name="t.csv"):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    samples = read_samples(name, (), SampleOptions(), labelled=True)
    return samples.names, samples.values.tolist(), samples.labels


@pytest.mark.parametrize(
    "content",
    [
        SEMICOLONS,
        CLEAN.replace(",", "\t"),
        SEMICOLONS.replace(";", "\t"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("Area,Perimeter,roundness,Class", "AREA, perimeter ,Roundness,class"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        "Dry beans; harvest of 2020\n\n" + CLEAN,
        "Dry beans, 2020;;;\n" + SEMICOLONS,
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("610.291", '"610,291"').replace("815.9", '"815,9"'),
        "Class,roundness,Area,Perimeter,Note\nSEKER,.958,28395,6.10291E2,fine\nBARBUNYA,0.783,41487,815.9,\n",
    ],
)
def test_every_spelling_gives_the_same_samples(content):
    expected = ["Area", "Perimeter", "roundness"], [[28395, 610.291, 0.958], [41487, 815.9, 0.783]]
    assert read(content) == (*expected, ["SEKER", "BARBUNYA"])


def test_a_workbook_with_a_title_gives_the_same_samples():
    book = openpyxl.Workbook()
    for row in (["Beans"], [], *(line.split(",") for line in CLEAN.split())):
        book.active.append([float(cell) if cell[0].isdigit() else cell for cell in row])
    book.save("t.xlsx")
    assert read(None, "t.xlsx") == read(CLEAN)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("815.9", "n/a"), "row 3, column Perimeter: 'n/a'"),
        ("Beans\n\n" + CLEAN.replace("815.9", ""), "row 5, column Perimeter: the cell is empty"),
        (CLEAN.replace("28395", '"28,395"'), "row 2, column Area: '28,395' may be thousands"),
        (SEMICOLONS.replace("28395", "28.395"), "row 2, column Area: '28.395' may be thousands"),
        (SEMICOLONS.replace("815,9", "815.9"), "column Perimeter: .* mixes"),
        (CLEAN.replace("815.9", "815,9"), "row 3, column 5"),
        (CLEAN.replace("28395", "-4"), "row 2, column Area: '-4' must be more"),
        (CLEAN.replace("SEKER", ""), "row 2, column Class"),
        (CLEAN.replace("Perimeter", "area"), "twice"),
        (CLEAN.replace("Class", "Kind"), "no column Class"),
        (CLEAN.partition("\n")[2], "needs a header"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("", "needs a header"),
    ],
)
def test_what_is_unclear_is_named_by_row_and_column(content, cause):
    with pytest.raises(SourceError, match=cause):
        read(content)


def test_the_three_bean_tables_are_one(data):
    first, *others = (read(None, path) for path in sorted((data / "beans").iterdir()))
    assert np.shape(first[1]) == (13_611, 16)
    for names, values, labels in others:
        assert (names, labels) == (first[0], first[2])
        np.testing.assert_allclose(values, first[1], rtol=2e-6)
