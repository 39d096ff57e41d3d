import ShapePriorLib as sp


def test_an_extreme_point_may_lie_anywhere_on_a_flat_side_but_not_off_it(shared_data):
    """This caudate reaches furthest sideways at its tail, and the prior expects that point 20 mm further forward."""
    folder, prior = shared_data / "brain_t1", sp.load_prior("caudate")
    volume = sp.read_volume(folder / "images" / "brain_1013.nii.gz")
    clicks = sp.read_landmarks(folder / "clicks" / "brain_1013_right_caudate.mrk.json")
    assert sp.segment(volume, clicks, prior).outliers == ()
    for shift in (-10, 10):
        moved = clicks | {"lateral": clicks["lateral"] + (shift, 0, 0)}
        assert sp.segment(volume, moved, prior).outliers == ("lateral",)


def test_a_prior_of_few_shapes_does_without_an_odd_click_before_it_calls_it_misplaced():
    prior = sp.load_prior("left-atrium")
    clicks = dict(zip(prior.protocol.landmark_names, prior.atlas.mean_landmarks, strict=True))
    fits = (sp.initialise(clicks | {"inferior": clicks["inferior"] - (0, 0, mm)}, prior) for mm in range(0, 60, 2))
    stages = dict.fromkeys((fit.start.dropped, fit.outliers) for fit in fits)
    assert list(stages) == [((), ()), (("inferior",), ()), (("inferior",), ("inferior",))]
