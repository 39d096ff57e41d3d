import base64
import io
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from phantoms import ball
from PIL import Image

import ShapePriorLib as sp
from ShapePriorLib.evaluation.report.drawing import cameras_for, draw_mesh
from ShapePriorLib.evaluation.report.page import report_html
from ShapePriorLib.io.cohort import read_cohort
from ShapePriorLib.prior import Code, Growth, Landmark
from ShapePriorLib.shape import quality
from ShapePriorLib.training.growing.shapes import with_shape


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, name, attributes):
        self.elements.append((name, dict(attributes)))

    def handle_data(self, text):
        self.text += text

    def all(self, wanted):
        return [attributes for name, attributes in self.elements if name == wanted]


@pytest.mark.parametrize("prior_file", ["bean_file", "leaf_file"])
def test_the_page_needs_no_other_file_and_shows_the_priors_own_curves(shapeprior, request, prior_file):
    path = request.getfixturevalue(prior_file)
    assert shapeprior("inspect", path, "-o", "report.html").status == 0
    page, atlas = Page(Path("report.html").read_text("utf-8")), sp.load_prior(path).atlas
    assert [path.name for path in Path().iterdir()] == ["report.html"]
    assert "12 cases of 12 subjects" in page.text and not page.all("script") and not page.all("link")
    assert len(page.all("img")) > 40
    for image in page.all("img"):
        picture = Image.open(io.BytesIO(base64.b64decode(image["src"].removeprefix("data:image/jpeg;base64,"))))
        assert np.mean(np.asarray(picture) < 235) > 0.005 and np.asarray(picture)[0].min() > 235
    curves = (quality.compactness(atlas), quality.generalisation(atlas), quality.specificity(atlas))
    for line, values in zip(page.all("polyline"), curves, strict=True):
        heights = [-float(point.split(",")[1]) for point in line["points"].split()]
        assert np.corrcoef(heights, values)[0, 1] > 0.999


def test_users_text_stays_text(outline_prior):
    text = "</title><script>alert(1)</script><b onclick='x'>&amp; \"é"
    landmarks = tuple(Landmark(f"{text}{number}", text) for number in range(5))
    words = dict.fromkeys(("name", "modality", "credit", "licence"), text)
    protocol = replace(outline_prior.protocol, landmarks=landmarks, terminology=Code(text, text, text), **words)
    card = replace(outline_prior.card, validation=text, accuracy={text: 0.5})
    page = Page(report_html(replace(outline_prior, protocol=protocol, card=card)))
    assert not page.all("script") and not page.all("b") and page.text.count(text) == 20


def test_identical_shapes_are_reported_as_such(outline_prior):
    atlas = replace(outline_prior.atlas, shapes=outline_prior.atlas.shapes[[0] * 12])
    assert "all alike" in report_html(replace(outline_prior, atlas=atlas))


def test_a_report_is_not_written_over_its_prior(refused, leaf_file):
    assert "would overwrite" in refused("inspect", leaf_file, "-o", leaf_file)


def test_views_are_not_mirrored_and_an_open_surface_shows_its_darker_inside():
    sphere = ball()
    cameras = {camera.title: camera for camera in cameras_for(sphere.points, 1.2)}
    red_on_the_right = np.where(sphere.points[:, :1] > 0, [255, 0, 0], [0, 0, 255])
    for title, column in {"From the front": 30, "From behind": 70, "From above": 70, "From the right": 50}.items():
        red, _, blue = draw_mesh(sphere, red_on_the_right, cameras[title], 100).getpixel((column, 50))
        assert red > 150 > blue
    bowl = sphere.subset((sphere.points[sphere.cells, 2] < 0).all(axis=1))
    white = np.full((len(bowl.points), 3), 255)
    inside, outside = (draw_mesh(bowl, white, cameras[title], 100) for title in ("From above", "From below"))
    assert inside.getpixel((50, 50))[0] < 0.7 * outside.getpixel((50, 50))[0]


def test_generalisation_holds_a_subject_out_whole_wherever_its_cases_are_listed(outline_cohort, tmp_path):
    once = [replace(case, image=None) for case in read_cohort(outline_cohort)[:6]]
    twice = once + [replace(case, name=f"{case.name} again") for case in once]
    sp.train(twice, output=tmp_path / "twice.shapeprior", validation="none")
    atlas = sp.load_prior(tmp_path / "twice.shapeprior").atlas
    assert atlas.subjects.tolist() == [*range(6)] * 2 and b"patient" not in (tmp_path / "twice.shapeprior").read_bytes()
    assert quality.generalisation(replace(atlas, subjects=None))[4] < 0.01 < 0.1 < quality.generalisation(atlas)[4]


def test_added_cases_and_their_copies_keep_their_subjects(outline_prior):
    atlas, n_copies = with_shape(outline_prior, outline_prior.atlas.shapes[0], False, np.random.default_rng(0))
    grown = replace(outline_prior, atlas=atlas, growth=Growth((0.9,), n_copies))
    atlas, _ = with_shape(grown, atlas.shapes[1], True, np.random.default_rng(0))
    assert atlas.subjects[:28].tolist() == [*range(13), 12] * 2


def test_the_curves_agree_with_plain_versions(outline_prior):
    atlas, rng = outline_prior.atlas, np.random.default_rng(1)
    rows, n_points = atlas.shapes.reshape(12, -1).astype(float), atlas.shapes.shape[1]
    spreads = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False) ** 2
    np.testing.assert_allclose(quality.compactness(atlas)[:5], spreads.cumsum()[:5] / spreads.sum(), rtol=1e-4)

    errors = []
    for left_out in np.array_split(np.arange(12), quality.N_FOLDS):
        kept = np.delete(rows, left_out, axis=0)
        modes, offsets = np.linalg.svd(kept - kept.mean(axis=0))[2][:3], rows[left_out] - kept.mean(axis=0)
        errors += list(np.linalg.norm(offsets - offsets @ modes.T @ modes, axis=1))
    assert quality.generalisation(atlas)[2] == pytest.approx(np.mean(errors) / np.sqrt(n_points), rel=1e-3)

    samples = [atlas.model.shape(rng.standard_normal(3)).ravel() for _ in range(500)]
    nearest = [np.linalg.norm(rows - sample, axis=1).min() for sample in samples]
    assert quality.specificity(atlas)[2] == pytest.approx(np.mean(nearest) / np.sqrt(n_points), rel=0.08)
