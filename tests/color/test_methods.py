"""Each method against an independent reference, and what all of them promise."""

import threading

import cv2
import numpy as np
import pytest
from pytest import approx
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.cluster import BisectingKMeans, KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

import livecam
from livecam.color.palettes import mean_error, psnr
from livecam.color.video import refitting
from livecam.color.video.warm import WarmPalette
from livecam.options import Method
from tests.support import SAMPLES, cli, log_lines, refusal, sample, squared_error, wait_for

TEXTBOOK = [(1, 1), (1.5, 2), (3, 4), (5, 7), (3.5, 5), (4.5, 5), (3.5, 4.5)]


def blobs(seed, count=300, spread=14):
    random = np.random.default_rng(seed)
    return random.uniform(40, 215, (6, 3))[random.integers(6, size=count)] + random.normal(
        0, spread, (count, 3)
    )


def small(name="john-deere"):
    return cv2.resize(sample(name), (240, 135), interpolation=cv2.INTER_AREA)


def test_k_means_ends_where_the_textbook_does():
    result = livecam.cluster(TEXTBOOK, 2, start=[(1, 1), (5, 7)])
    assert result.centers == approx(np.array([(1.25, 1.5), (3.9, 5.1)]))
    assert result.labels.tolist() == [0, 0, 1, 1, 1, 1, 1]


@pytest.mark.parametrize("seed", range(3))
def test_k_means_takes_the_steps_of_scikit_learn(seed):
    points = blobs(seed) * 1e3 - 5e6
    for steps in (1, 2, 100):
        theirs = KMeans(5, init=points[:5], n_init=1, max_iter=steps, tol=0).fit(points)
        ours = livecam.cluster(points, 5, start=points[:5], max_iter=steps, tolerance=0)
        assert ours.centers == approx(theirs.cluster_centers_, abs=1)
        assert ours.error == approx(theirs.inertia_, rel=1e-4)
    assert livecam.cluster(points, 5, start=points[:5], tolerance=1).error > ours.error


def test_more_restarts_keep_the_best():
    errors = [livecam.cluster(blobs(1), 9, restarts=count).error for count in (1, 4, 32)]
    assert errors[0] >= errors[1] >= errors[2] < errors[0]


@pytest.mark.parametrize("seed", range(3))
def test_clara_is_as_good_as_pam(seed):
    import kmedoids

    points = blobs(seed).round()
    centers = livecam.cluster(points, 6, method="clara").centers
    assert cdist(centers, points).min(axis=1).max() == 0
    assert (
        cdist(points, centers).min(axis=1).sum()
        <= 1.01 * kmedoids.pam(cdist(points, points), 6).loss
    )


@pytest.mark.parametrize("fuzziness", [1.5, 2, 3])
def test_fuzzy_c_means_agrees_with_scikit_fuzzy(fuzziness):
    from skfuzzy import cmeans

    points = blobs(0)
    ours = livecam.cluster(
        points, 3, method="fuzzy", fuzziness=fuzziness, tolerance=0, max_iter=500
    )
    centers, grades, *_ = cmeans(
        points.T, 3, fuzziness, 1e-9, 500, init=ours.memberships.T.astype(float)
    )
    assert ours.centers == approx(centers, abs=0.3)
    assert ours.memberships == approx(grades.T, abs=0.01)


def test_memberships_add_up_and_obey_the_cut_off():
    image = small()
    result = livecam.quantize(image, 5, method="fuzzy")
    whole, cut = (livecam.memberships(image, result.palette, cutoff=c) for c in (0, 0.2))
    assert whole.sum(axis=2) == approx(1, abs=1e-5)
    assert cut.sum(axis=2) == approx(1, abs=1e-5)
    assert (whole.argmax(axis=2) == result.labels).mean() > 0.999
    assert np.array_equal(cut > 0, whole >= 0.2)
    assert set(np.unique(livecam.memberships(image, result.palette, cutoff=1))) <= {0, 0.5, 1}


@pytest.mark.parametrize("seed", range(3))
def test_agglomerative_is_wards_method_on_weighted_colours(seed):
    distinct = blobs(seed, 120)
    points = np.repeat(distinct, np.random.default_rng(seed).integers(1, 9, 120), axis=0)
    theirs = fcluster(linkage(points, "ward"), 7, "maxclust")
    means = [points[theirs == label].mean(axis=0) for label in range(1, 8)]
    ours = livecam.cluster(points, 7, method="agglomerative").centers
    assert cdist(means, ours).min(axis=1).max() < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_divisive_is_as_good_as_bisecting_k_means(seed):
    points = blobs(seed, spread=3)
    ours, theirs = (
        livecam.cluster(points, 6, method="divisive"),
        BisectingKMeans(6, n_init=5, random_state=0).fit(points),
    )
    assert ours.error <= 1.02 * theirs.inertia_
    assert adjusted_rand_score(ours.labels, theirs.labels_) > 0.95


@pytest.mark.parametrize("method", Method)
def test_every_method_paints_with_the_nearest_of_at_most_k_colours(method):
    random = np.random.default_rng(0)
    for shape, k in (((1, 1), 2), ((3, 2), 4), ((1, 400), 256), ((40, 50), 2), ((40, 50), 33)):
        image = random.integers(0, 256, (*shape, 3), np.uint8)
        result = livecam.quantize(image, k, method=method)
        assert len(result.palette) <= k
        assert np.array_equal(result.palette[result.labels], result.image)
        nearest = cdist(image.reshape(-1, 3), result.palette, "sqeuclidean").min(axis=1).mean()
        assert squared_error(image, result.image) == approx(nearest)
    errors = [
        squared_error(small(), livecam.quantize(small(), 8, method=m).image)
        for m in (method, "kmeans")
    ]
    assert errors[0] < 1.35 * errors[1]


def test_a_few_odd_pixels_on_a_blank_page_get_their_colours():
    page = np.full((900, 900, 3), 255, np.uint8)
    page[5, :12] = np.repeat([(0, 0, 250), (0, 0, 255), (250, 0, 0), (255, 0, 0)], 3, axis=0)
    assert np.array_equal(livecam.quantize(page, 5).image, page)
    assert cv2.absdiff(livecam.quantize(page, 3).image, page).max() <= 3


@pytest.mark.parametrize(("name", "quality"), [("john-deere", 30), ("claas", 24), ("fendt", 33)])
def test_auto_takes_about_the_fewest_colours_that_reach_the_quality(name, quality):
    image = small(name)
    fewest = next(
        k
        for k in range(2, 257)
        if psnr(mean_error(image, livecam.quantize(image, k).image)) >= quality
    )
    result = livecam.quantize(image, "auto", quality=quality)
    assert cv2.PSNR(image, result.image) >= quality
    assert len(result.palette) == approx(fewest, abs=max(2, 0.1 * fewest))


def test_auto_ends_on_flat_and_on_hopeless_pictures():
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    assert len(livecam.quantize(noise, "auto", quality=50).palette) > 250
    assert len(livecam.quantize(noise * 0, "auto").palette) == 1
    assert len(livecam.quantize(noise // 128 * 255, "auto").palette) == 8


def test_silhouette_chooses_as_scikit_learn_does():
    points = blobs(2, 900, spread=4).clip(0, 255).astype(np.uint8)
    scores = {
        k: silhouette_score(points, KMeans(k, n_init=5, random_state=0).fit_predict(points))
        for k in range(2, 11)
    }
    assert len(livecam.quantize(points.reshape(30, 30, 3), "silhouette").palette) == max(
        scores, key=scores.get
    )


@pytest.mark.parametrize("method", list(Method)[1:])
def test_in_video_a_palette_holds_while_the_scene_does_and_follows_a_cut(method):
    quantizer, other = livecam.Quantizer(6, method=method), 255 - small("claas")
    palettes = [quantizer.quantize(small()).palette for _ in range(5)]
    assert all(np.array_equal(palette, palettes[0]) for palette in palettes)
    assert np.array_equal(
        quantizer.quantize(other).palette, livecam.quantize(other, 6, method=method).palette
    )


def test_no_frame_waits_for_a_slow_method_in_the_background(monkeypatch):
    release, fit = threading.Event(), refitting.fit_palette
    monkeypatch.setattr(refitting, "fit_palette", lambda *job: release.wait(60) and fit(*job))
    quantizer, wanted = (
        livecam.Quantizer(method="clara", background=True),
        livecam.quantize(small(), method="clara"),
    )
    assert [len(quantizer.quantize(small()).palette) for _ in range(3)] == [7] * 3
    release.set()
    wait_for(lambda: np.array_equal(quantizer.quantize(small()).palette, wanted.palette))


def test_auto_reaches_the_quality_on_a_picture_in_the_pipeline_too():
    (result,) = livecam.process(SAMPLES / "claas.jpg", colors="auto", quality=29)
    assert 29 <= cv2.PSNR(result.frame.image, result.image) < 29.5


def test_auto_follows_a_video_from_a_plain_scene_to_a_rich_one():
    quantizer = livecam.Quantizer("auto", quality=27)
    for image in (small() // 6, small()):
        result = [quantizer.quantize(image) for _ in range(25)][-1]
        assert len(result.palette) == approx(
            len(livecam.quantize(image, "auto", quality=27).palette), abs=1
        )


def test_run_takes_the_methods():
    cv2.imwrite("in.png", image := small())
    cli(
        "run",
        "in.png",
        "--no-window",
        "--log",
        "log",
        "--method",
        "clara",
        "-k",
        "auto",
        "--quality",
        "25",
    )
    (line,) = log_lines("log")
    assert len(line["palette"]) > 7
    assert {c["color"] for c in line["palette"]} <= {
        "#" + bytes(p[::-1]).hex() for p in image.reshape(-1, 3)
    }
    assert "auto or silhouette" in refusal("run", "in.png", "-k", "many", status=2)
    assert "fuzziness" in refusal("run", "in.png", "--fuzziness", "1", status=2)


@pytest.mark.parametrize("points", [[], [1, 2], [[1, 2, 3, 4]], [[np.nan, 1]], [["a"]]])
def test_bad_points_are_refused(points):
    with pytest.raises(livecam.UsageError, match="rows of one to three"):
        livecam.cluster(points, 2)


@pytest.mark.parametrize("method", ["kmeans", "clara", "fuzzy", "agglomerative", "divisive"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e-30, 0), (1e-9, 0.5), (1e12, -1e15)])
def test_clusters_depend_on_neither_scale_nor_place(method, scale, offset):
    points = np.array([[-3.0], [-2.9], [0], [0.1], [3], [3.1]]) * scale + offset
    centers = np.sort(livecam.cluster(points, 3, method=method).centers.ravel())
    assert (centers - offset) / scale == pytest.approx([-2.95, 0.05, 3.05], abs=0.06)


@pytest.mark.parametrize("option", [{"max_iter": 101}, {"restarts": 3}, {"tolerance": 0.01}])
def test_the_options_of_kmeans_leave_it_following_a_video(option):
    quantizer = livecam.Quantizer(7, **option)
    for level in np.linspace(1, 0.7, 25):
        image = (sample() * level).astype(np.uint8)
        result = quantizer.quantize(image, reserved=[(1, 2, 250)])
    assert isinstance(quantizer._fitter, WarmPalette)
    assert [1, 2, 250] in result.palette.tolist()
    fresh = livecam.quantize(image, 6).image
    assert squared_error(image, result.image) < 1.1 * squared_error(image, fresh)
