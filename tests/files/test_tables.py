"""A table is read the same however it was saved, and what we write stays text."""

import csv
import io
from contextlib import suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from livecam import SourceError
from livecam.files.spreadsheets import cell_text, csv_bytes
from livecam.files.tables import read_table

NAMES = st.text("abcŻß ,;\"'", min_size=1, max_size=8).map(str.strip).filter(bool)
ROWS = st.lists(st.tuples(NAMES, st.integers(-(10**6), 10**6).map(lambda x: x / 100)), min_size=1)
STYLES = st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", ".")])
QUICK = settings(max_examples=40)


@QUICK
@given(ROWS, STYLES, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-8-sig"]))
def test_cells_are_read_back_in_any_style(rows, style, line_end, encoding):
    separator, decimal_mark = style
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end)
    writer.writerow(["Name", "Mean Length"])
    writer.writerows((name, f"{value:.2f}".replace(".", decimal_mark)) for name, value in rows)
    Path("table.csv").write_bytes(text.getvalue().encode(encoding))
    table = read_table(Path("table.csv"), needed=["name"])
    assert list(zip(table.texts("name"), table.numbers("mean_length"), strict=True)) == rows


@QUICK
@given(st.binary(max_size=60) | st.text('ab12,;."\t\n\r', max_size=60).map(str.encode))
def test_any_file_gives_a_table_with_rows_or_a_source_error(content):
    Path("table.csv").write_bytes(content)
    with suppress(SourceError):
        table = read_table(Path("table.csv"))
        assert len(table) > 0
        assert all(len(table.texts(name, needed=False)) == len(table) for name in table.names)


@given(st.text('=+-@ \t1aŻ,"', min_size=1))
def test_written_text_runs_as_no_formula_and_is_recovered(text):
    _, (cell,) = csv.reader(io.StringIO(csv_bytes(["label"], [[text]]).decode("utf-8-sig")))
    assert not cell.lstrip(" ").startswith(("=", "+", "-", "@"))
    assert cell_text(cell) == text
