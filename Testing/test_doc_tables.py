import pytest
from doc_tables import write_table

PAGE = "Before\n<!-- table: a -->\nold\n<!-- end -->\nBetween\n<!-- table: ab -->\nkept\n<!-- end -->\n"


def test_only_the_named_table_is_rewritten(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(PAGE)
    for _ in range(2):
        write_table(page, "a", ["Organ", "Dice"], [["x|y", 0.9]])
        assert page.read_text() == PAGE.replace("old\n", "\n| Organ | Dice |\n|---|---|\n| x\\|y | 0.9 |\n\n")


@pytest.mark.parametrize("text", ["No table\n", PAGE + PAGE, PAGE.replace("<!-- end -->\nBetween", "Between")])
def test_a_page_without_one_marked_place_is_left_alone(tmp_path, text):
    page = tmp_path / "page.md"
    page.write_text(text)
    with pytest.raises(ValueError, match="table: a"):
        write_table(page, "a", ["Organ"], [])
    assert page.read_text() == text
