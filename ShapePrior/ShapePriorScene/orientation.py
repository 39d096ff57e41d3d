"""Whether a volume's file said which way the patient lies. Slicer gives axes to every volume, and does not tell."""

from pathlib import Path

from ShapePriorLib.errors import ShapePriorError

from .coordinates import Node

# Saving a scene writes the volume anew, with the axes that Slicer gave it, so the answer is kept with the node.
_ATTRIBUTE = "ShapePrior.HasOrientation"


def has_orientation(volume_node: Node) -> bool:
    storage = volume_node.GetStorageNode()
    path = Path((storage and storage.GetFileName()) or "")
    if (
        not volume_node.GetAttribute(_ATTRIBUTE)
        and path.is_file()
        and not volume_node.GetAttribute("DICOM.instanceUIDs")
    ):
        volume_node.SetAttribute(_ATTRIBUTE, str(_is_stated_in(path)).lower())
    return bool(volume_node.GetAttribute(_ATTRIBUTE) != "false")


def _is_stated_in(path: Path) -> bool:
    """By the header where ITK passes it on, and by the library's reader for the rarer formats."""
    # These are slow to import, and a volume without a file needs neither.
    import SimpleITK as sitk

    from ShapePriorLib.io.volumes import read_volume

    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        kind, keys = reader.GetImageIOFromFileName(str(path)), reader.GetMetaDataKeys()
        if kind == "NiftiImageIO":
            return any(key in keys and int(reader.GetMetaData(key)) > 0 for key in ("qform_code", "sform_code"))
        if kind == "NrrdImageIO":
            return "NRRD_space" in keys
        if kind == "GDCMImageIO":
            return True
        return reader.GetDimension() > 2 and read_volume(path).has_orientation
    except (RuntimeError, ShapePriorError):
        return True  # Slicer read it with a reader of its own, such as FreeSurfer's.
