"""A new user's folders, made from the hippocampus cohort."""

import shutil

from ShapePriorLib.io.cohort import read_cohort


def copy_thirty(table, folder):
    """Copy 30 cases of folds 0 and 1 to images/ and labels/. Returns the cases of fold 2, which are other subjects."""
    cases = read_cohort(table)
    for part, column in ("images", "image"), ("labels", "segmentation"):
        (folder / part).mkdir(parents=True)
        for case in [case for case in cases if case.fold != 2][:30]:
            shutil.copy(case.file(column), folder / part)
    return [case for case in cases if case.fold == 2]
