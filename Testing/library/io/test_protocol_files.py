import json
from pathlib import Path

import pytest

from ShapePriorLib import ShapePriorError
from ShapePriorLib.io.protocols import parse_code, read_protocol, write_protocol
from ShapePriorLib.prior import Code, Landmark, Protocol


def protocol_of(folder, record):
    (folder / "protocol.json").write_text(json.dumps(record), "utf-8-sig")
    return read_protocol(folder / "protocol.json")


def test_other_spellings_are_understood(tmp_path):
    record = {"Name": "kidney", "license": "CC0", "color": "#ff3300", "Side": "Left"}
    record["Landmarks"] = ["hilum", {"NAME": "pole", "Instructions": "The top."}]
    record["terminology"] = {"CodingSchemeDesignator": "SCT", "CodeValue": "64033007", "CodeMeaning": "Kidney"}
    assert protocol_of(tmp_path, record) == Protocol(
        "kidney",
        (Landmark("hilum"), Landmark("pole", "The top.")),
        side="left",
        terminology=parse_code("SCT:64033007:Kidney"),
        colour=(255, 51, 0),
        licence="CC0",
    )


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"Modalty": "CT"}, "unknown key 'Modalty'. Did you mean 'modality'"),
        ({"landmarks": [{"name": "a", "hint": "b"}]}, "unknown key 'hint'"),
        ({"terminology": {"scheme": "a", "value": "b", "meaning": "c", "version": "1"}}, "unknown key 'version'"),
        ({"licence": "CC0", "License": "MIT"}, "'licence' twice"),
        ({"terminology": "kidney"}, "scheme, value, meaning"),
    ],
)
def test_nothing_is_dropped_unseen(tmp_path, entries, message):
    with pytest.raises(ShapePriorError, match=message):
        protocol_of(tmp_path, {"name": "organ"} | entries)


def test_the_shipped_protocols_read_back_as_written(tmp_path):
    protocols = [read_protocol(path) for path in (Path(__file__).parents[3] / "Resources/Protocols").glob("*.json")]
    assert protocols
    for protocol in protocols:
        write_protocol(protocol, tmp_path / "copy.json")
        assert read_protocol(tmp_path / "copy.json") == protocol


def test_a_code_needs_its_three_parts():
    assert parse_code("99LOCAL^7^Node: level 2") == Code("99LOCAL", "7", "Node: level 2")
    with pytest.raises(ShapePriorError, match="such as SCT:64033007:Kidney"):
        parse_code("64033007")
