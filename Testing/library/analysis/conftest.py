import pytest
from dents import bean_rows, save_rows

import ShapePriorLib as sp


@pytest.fixture(scope="session")
def beans(tmp_path_factory):
    return bean_rows(tmp_path_factory.mktemp("meshes"))


@pytest.fixture
def rows(beans):
    """Six controls and six dented patients, in turn."""
    return [dict(row) for row in beans]


@pytest.fixture
def analysed(tmp_path):
    """Analyses some rows, by default without writing anything."""

    def analyse(rows, by="group", output=None, delimiter=",", **options):
        return sp.analyse(save_rows(rows, tmp_path / "cohort.csv", delimiter), sp.Question(by, **options), output)

    return analyse
