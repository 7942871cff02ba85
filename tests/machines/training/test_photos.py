from pathlib import Path

import pytest

from livecam import SourceError
from livecam.machines.detector import Detector
from livecam.machines.training import evaluation
from livecam.machines.training.photos import Photo, read_folder, split_by_source
from tests.support import cli


@pytest.mark.parametrize(
    "text",
    [
        "file,brand,source,kind\na.jpg,john-deere,yard,tractor\n",
        "\ufeffFile;Brand;Source;Kind\r\n\r\na.jpg;John Deere;yard;Tractor\r\n;;;\r\n",
        "Our photos, 2026\nkind\tsource\tbrand\tfile\ntractor\tyard\tJOHN_DEERE \ta.jpg",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    Path("photos.csv").write_text(text, "utf-8", newline="")
    assert read_folder(Path()) == [Photo(Path.cwd() / "a.jpg", "john-deere", "yard", "tractor")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,brand\na.jpg,fendt", "needs a header"),
        ("file,brand,source\n", "rows below"),
        ("file,brand,source\na.jpg,,yard", "row 2, column brand: the cell is empty"),
        ("file,brand,source,kind\na.jpg,fendt,yard,traktor", "column kind: 'traktor'"),
    ],
)
def test_a_bad_table_names_its_fault(text, cause):
    Path("photos.csv").write_text(text)
    with pytest.raises(SourceError, match=cause):
        read_folder(Path())


def test_no_source_is_split_between_folds(data):
    photos = read_folder(data / "farm/photos")
    pairs = set(zip((photo.source for photo in photos), split_by_source(photos), strict=True))
    assert len(pairs) == len({photo.source for photo in photos}) == 117


def test_the_built_in_model_knows_the_fold_of_every_reference_photo(data):
    detector, folds = Detector.load(), {}
    photos = [*read_folder(data / "farm"), *read_folder(data / "farm/wild")]
    for photo, held_out in zip(photos, evaluation.detectors_for(photos, detector), strict=True):
        assert held_out is not detector
        assert folds.setdefault(photo.source, held_out) is held_out


def test_evaluate_holds_out_the_sources_of_photos_that_the_model_has_seen(data):
    photos = read_folder(data / "farm/wild")[::12]
    rows = [f"{photo.path},{photo.name},{photo.source},{photo.kind}" for photo in photos]
    Path("photos.csv").write_text("\n".join(["file,brand,source,kind", *rows]))
    done = cli("evaluate", ".")
    assert "has not seen its source" in done.stderr
    (line,) = [line for line in done.stdout.splitlines() if "Shown names that are right" in line]
    model, classic = (float(word[:-1]) for word in line.split() if word.endswith("%"))
    assert classic < 40 < 85 < model
