import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from faces import VALUES

import ShapePriorLib as sp
from ShapePriorLib.cli.main import main
from ShapePriorLib.geometry.remesh import subdivide
from ShapePriorLib.io import prior_file
from ShapePriorLib.io.cohort import Case
from ShapePriorLib.prior import Code
from ShapePriorLib.training.parts.labels import parse_part, parts_of


def test_the_labels_are_listed_with_how_many_cases_have_them(face_table, capsys):
    assert main(["train", str(face_table), "--list-labels", "--json"]) == 0
    labels = json.loads(capsys.readouterr().out)["labels"]
    assert [(one["label"], one["cases"]) for one in labels] == [("1", 8), ("2", 8), ("5", 8), ("300", 7)]


def test_pieces_and_cavities_get_surfaces_of_their_own(face_prior):
    assert {part.name: part.value for part in face_prior.parts} == VALUES
    assert [(piece.name, piece.is_cavity) for piece in face_prior.pieces] == [
        ("ring", False),
        ("ring cavity", True),
        ("core", False),
        ("eyes 1", False),
        ("eyes 2", False),
        ("chin", False),
    ]


def test_a_case_without_a_part_still_teaches_the_others(face_prior):
    shapes, chin = face_prior.joint.atlas.shapes, face_prior.pieces[-1]
    assert (len(shapes), chin.prior.card.n_cases) == (8, 7)
    assert np.abs(shapes[-1, chin.rows] - shapes[:-1, chin.rows].mean(axis=0)).max() < 3


def test_segments_lend_their_names_colours_and_terminology(brain_fit, tmp_path):
    brain_fit.save(path := tmp_path / "brain.seg.nrrd")
    found = sp.list_labels([Case("one", "one", path)]).common
    for ours, theirs in zip(parts_of(found), brain_fit.prior.parts, strict=True):
        assert replace(ours, name=ours.name.lower(), value=theirs.value) == theirs


def test_a_named_part_takes_the_shipped_terminology():
    texts = "7=Left thalamus", "2,3=kidneys=SCT:64033007:Kidney", "9"
    thalamus, kidneys, unnamed = parts_of([parse_part(text) for text in texts])
    assert (thalamus.value, thalamus.side, thalamus.terminology.meaning) == (7, "left", "Thalamus")
    assert (kidneys.value, kidneys.terminology, unnamed.name) == (2, Code("SCT", "64033007", "Kidney"), "label 9")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--part=1=a", "--part=2=A"], "Two parts have the name"),
        (["--part=1,2=a", "--part=2=b"], "Two parts have the label"),
        (["--part=9=nose"], "No case has the part 'nose'"),
        (["--part==nose"], "has no label"),
        (["--all-parts", "--label=1"], "--label is for a prior of one structure"),
    ],
)
def test_unsound_parts_are_refused(face_table, tmp_path, capsys, options, words):
    assert main(["train", str(face_table), *options, "-j1", "-o", str(tmp_path / "a.shapeprior")]) == 1
    assert words in capsys.readouterr().err and not (tmp_path / "a.shapeprior").exists()


def test_saving_again_gives_the_same_bytes_and_no_case_names(face_prior, face_file, tmp_path):
    sp.save_prior(face_prior, path := tmp_path / "again.shapeprior")
    assert path.read_bytes() == face_file.read_bytes()
    with zipfile.ZipFile(path) as archive:
        assert not any(b"patient0" in archive.read(name) for name in archive.namelist())


def test_what_needs_one_structure_says_so(face_file):
    with pytest.raises(sp.ShapePriorError, match="It has several parts"):
        prior_file.load_prior(face_file)
    assert "subcortical" in set(prior_file.shipped_priors(with_groups=True)) - set(prior_file.shipped_priors())


def test_a_part_may_be_meshed_anew_but_not_be_another_anatomy(subcortical):
    thalamus, caudate = subcortical.pieces[0], subcortical.pieces[2]
    atlas = caudate.prior.atlas
    meshes = [subdivide(atlas.mesh_of(shape)) for shape in atlas.shapes]
    shapes = np.hstack([[mesh.points for mesh in meshes], atlas.landmarks])
    finer = replace(atlas, shapes=shapes, cells=meshes[0].cells, residual_mm=np.ones(len(meshes[0].points)))
    remeshed = replace(caudate, prior=replace(caudate.prior, atlas=finer, boundary=None, detector=None))
    np.testing.assert_allclose(remeshed.places.of(finer.mean), caudate.places.of(atlas.mean), atol=0.1)
    with pytest.raises(sp.ShapePriorError, match="learned for another caudate prior"):
        replace(thalamus, prior=caudate.prior)
