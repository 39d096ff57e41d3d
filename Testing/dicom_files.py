"""DICOM files for tests, written by pydicom."""

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid


def dataset(**values):
    result = Dataset()
    result.update(values)
    return result


def save(path, pixels, kind, photometric="MONOCHROME2", syntax=uid.ExplicitVRLittleEndian, private=(), **values):
    file = dataset(SOPClassUID=kind, SOPInstanceUID=uid.generate_uid(entropy_srcs=[str(path)]))
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = syntax
    if pixels is not None:
        file.set_pixel_data(np.ascontiguousarray(pixels, np.uint16), photometric, 12, generate_instance_uid=False)
    file.update(values)
    for element in private:
        file.add_new(*element)
    path.parent.mkdir(parents=True, exist_ok=True)
    file.save_as(path, enforce_file_format=True)
    return path


def geometry(volume, k):
    """Position, orientation and spacing of a slice, as DICOM's rounded LPS decimals."""
    lps = np.diag([-1, -1, 1, 1]) @ volume.ijk_to_ras
    values = (lps @ [0, 0, k, 1])[:3], (lps[:3, :2] / volume.spacing_mm[:2]).T.ravel(), volume.spacing_mm[1::-1]
    return [numbers.round(6).tolist() for numbers in values]


def save_series(folder, volume, series="1.2.3", prefix="IM", places=None, each=lambda k: {}):
    """Neither the names nor the instance numbers follow the slices' order."""
    paths = []
    for k, number in enumerate(np.random.default_rng(0).permutation(volume.array.shape[2]).tolist()):
        position, orientation, spacing = geometry(volume, k if places is None else places[k])
        values = {"ImagePositionPatient": position, "ImageOrientationPatient": orientation, "PixelSpacing": spacing}
        values |= {"SeriesInstanceUID": series, "InstanceNumber": number, "Modality": "CT", **each(k)}
        paths.append(save(folder / f"{prefix}{number}", volume.array[:, :, k].T, uid.CTImageStorage, **values))
    return paths


def save_frames(path, volume, order, slope=lambda k: 2, **values):
    _, orientation, spacing = geometry(volume, 0)
    shared = dataset(
        PlaneOrientationSequence=[dataset(ImageOrientationPatient=orientation)],
        PixelMeasuresSequence=[dataset(PixelSpacing=spacing, SliceThickness=9)],
    )
    frames = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=geometry(volume, k)[0])],
            PixelValueTransformationSequence=[dataset(RescaleIntercept=-10, RescaleSlope=slope(k), RescaleType="HU")],
        )
        for k in order
    ]
    groups = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": frames}
    return save(path, volume.array.T[order], uid.EnhancedCTImageStorage, **groups, **values)
