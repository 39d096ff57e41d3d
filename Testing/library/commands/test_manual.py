"""The manual says what the source says."""

import ast
import re
from pathlib import Path

import pytest

from ShapePriorLib.cli.main import build_parser
from ShapePriorLib.io import prior_limits as limits

ROOT = Path(__file__).parents[3]


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def texts_in(path):
    """Every string, with a gap for each value of an f-string."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.JoinedStr):
            yield "".join(part.value if isinstance(part, ast.Constant) else "…" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def test_every_message_under_troubleshooting_is_in_the_source():
    source = "\0".join(text for path in (ROOT / "ShapePriorLib").rglob("*.py") for text in texts_in(path))
    cells = re.findall(r"^\| (`.*?) \|", page("troubleshooting.md"), re.MULTILINE)
    quotes = [quote for cell in cells for quote in re.findall("`(.*?)`", cell)]
    patterns = {quote: "[^\0]*".join(re.escape(part.strip()) for part in quote.split("…")) for quote in quotes}
    assert len(quotes) > 40
    assert [quote for quote, pattern in patterns.items() if not re.search(pattern, source)] == []


@pytest.mark.parametrize(
    ("command", "name"),
    [("segment", "command-line.md"), ("batch", "studies.md"), ("analyse", "analysis.md"), ("add", "training.md")],
)
def test_every_option_is_in_the_manual(capsys, command, name):
    with pytest.raises(SystemExit):
        build_parser().parse_args([command, "--help"])
    options = set(re.findall(r"--[a-z-]+", capsys.readouterr().out)) - {"--help", "--output"}
    assert options and options <= set(re.findall(r"--[a-z-]+", page(name)))


def test_the_stated_limits_are_those_of_the_reader():
    stated = dict(re.findall(r"^\| (.*?) \| ([\d,]*\d)", page("file-format.md"), re.MULTILINE))
    for row, limit in {
        "Entries": limits.MOST_ENTRIES,
        "Shapes": limits.MOST_SHAPES,
        "Points in a shape": limits.MOST_POINTS,
        "Landmarks": limits.MOST_LANDMARKS,
        "Trees": limits.MOST_TREES,
    }.items():
        assert stated[row] == f"{limit:,}"
