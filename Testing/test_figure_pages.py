"""The manual's accuracy tables and the shipped model cards come from one run of `Testing/figures`."""

import re

import pytest
from figures.accuracy import CROSS_VALIDATED
from figures.measuring import ROOT, shipped
from figures.tables import PARTS

from ShapePriorLib.catalogue.cohorts import MEASURED

TABLE = re.compile(r"<!-- table: (.*?) -->\n(.*?)<!-- end -->", re.DOTALL)


@pytest.mark.parametrize("name", ["results.md", "experiments.md"])
def test_every_table_is_regenerated_and_no_figure_stands_outside_one(name):
    page = ROOT / "docs" / name
    text = page.read_text(encoding="utf-8")
    tables = dict(TABLE.findall(text))
    assert set(tables) == {part for part, (its_page, _) in PARTS.items() if its_page == page}
    assert all(re.search(r"\d", table) for table in tables.values())
    assert not re.search(r"^\||\d\.\d\d", TABLE.sub("", text), re.MULTILINE)


@pytest.mark.parametrize("name", [*CROSS_VALIDATED, *(name for name in MEASURED if not name.startswith("any"))])
def test_a_card_agrees_with_the_results(name):
    text, accuracy = (ROOT / "docs" / "results.md").read_text(encoding="utf-8"), shipped(name).card.accuracy
    label = "`liver`, all CTs" if name == "liver" else f"`{name}`"
    alone, refined, worst = re.search(rf"^\| {label} \|.*?\|(.*?)\|(.*?)\|(.*?)\|", text, re.MULTILINE).groups()
    cells = {"Dice from landmarks alone": alone, "Dice after refinement": refined, "Dice of the worst case": worst}
    for measure, cell in cells.items():
        if measure in accuracy:
            assert float(cell.split()[0]) == pytest.approx(accuracy[measure], abs=0.0006)
