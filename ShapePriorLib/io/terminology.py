"""What a segment is, in the coded form that Slicer keeps and exports to DICOM."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..prior import Code

_CONTEXT = "Segmentation category and type - DICOM master list"
_REGION_CONTEXT = "Anatomic codes - DICOM master list"
_ANATOMICAL_STRUCTURE = "SCT^123037004^Anatomical Structure"
_TISSUE = "SCT^85756007^Tissue"
LATERALITY = {"left": "SCT^7771000^Left", "right": "SCT^24028007^Right"}
_NO_CODE = "^^"


def terminology_entry(code: "Code | None", side: str | None) -> str:
    """The value of a segment's `TerminologyEntry` tag. Without a code it is Slicer's default, plain tissue."""
    if code is None:
        terms = [_TISSUE, _TISSUE, _NO_CODE]
    else:
        # The entry and the list of tags around it have no way to escape their separators.
        fields = (re.sub(r"[~^|\s]+", " ", field).strip() for field in (code.scheme, code.value, code.meaning))
        terms = [_ANATOMICAL_STRUCTURE, "^".join(fields), LATERALITY[side] if side else _NO_CODE]
    return "~".join([_CONTEXT, *terms, _REGION_CONTEXT, _NO_CODE, _NO_CODE])
