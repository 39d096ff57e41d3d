"""Choosing labels and training a prior of several parts, with the command run in this process."""

import pytest
from faces import dice, face, write_faces
from scene.stage import mask_of, voxel_centres

from ShapePriorLib.cli.main import main
from ShapePriorLib.errors import ShapePriorError
from ShapePriorScene import results
from ShapePriorScene.accepted import accepted_on
from ShapePriorScene.following import Following
from ShapePriorTrainerScene.labels import LabelRow, part_options
from ShapePriorTrainerScene.study import Source


def test_listed_labels_become_named_parts_that_the_clinician_can_use(bench, stage, tmp_path, capsys):
    bench.choose_source(Source(table=str(write_faces(tmp_path)), side="left"))
    bench.change(name="face", output=str(tmp_path / "face"), own_landmarks=True)
    assert not main(bench.step.source.listing_arguments())
    (listing := Following()).read(capsys.readouterr().out.encode(), 0)
    bench.take_labels(listing.events[0], bench.pairing)
    assert [(row.label, row.n_cases) for row in bench.step.parts] == [("1", 8), ("2", 8), ("5", 8), ("300", 7)]
    for index, name in enumerate(["ring", " core ", "eyes", ""]):
        bench.choose_label(index, bool(name), name)
    bench.take_labels(listing.events[0], bench.pairing)
    assert not main([*bench.begin(check_only=False), "-j1", "--validation=none"])
    for event in bench.run.read(capsys.readouterr().out.encode(), 0):
        bench.take(event)
    assert bench.prior.part_names == ("ring", "core", "eyes")
    assert list(bench.surfaces) == [piece.name for piece in bench.prior.pieces]

    unseen = face(100)
    stage.begin(unseen.volume, str(bench.step.prior_file))
    stage.place(unseen.landmarks)
    stage.refine()
    node, _ = results.accept(stage.session, unsupported=True)
    for one, value in zip(accepted_on(stage.session.step.scan), (1, 2, 5), strict=True):
        assert dice(mask_of(voxel_centres(node, one.segment_id), unseen.volume), unseen.labels.array == value) > 0.85

    bench.choose_source(Source(table=bench.step.source.table, label="2"))
    assert bench.step.labels and not bench.step.parts
    bench.choose_source(Source())
    assert not bench.step.labels


def test_labels_of_one_name_are_one_part():
    rows = [LabelRow(str(value), 5, name, True) for value, name in enumerate(["", "kidneys", "Kidneys", ""], 1)]
    assert part_options(rows) == ["--part=1=", "--part=2,3=kidneys", "--part=4="]
    with pytest.raises(ShapePriorError, match="Rename"):
        part_options([LabelRow("1", 5, "a=b", True)])
