"""Prior files taken apart and put together again, as the library would never write them."""

import io
import json
import zipfile

import numpy as np

import ShapePriorLib as sp


def taken_apart(prior, path):
    """The document, and the arrays by name."""
    sp.save_prior(prior, path)
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = {name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name))) for name in names}
        return json.loads(archive.read("prior.json")), arrays


def put_together(path, document, arrays, packing=zipfile.ZIP_STORED):
    """An array may be given as the bytes of its entry."""
    with zipfile.ZipFile(path, "w", packing, compresslevel=1) as archive:
        archive.writestr("prior.json", json.dumps(document))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as entry:
                entry.write(array) if isinstance(array, bytes) else np.save(entry, array)
    return path


def header_of(shape, kind="<f4"):
    content = io.BytesIO()
    np.lib.format.write_array_header_1_0(content, {"descr": kind, "fortran_order": False, "shape": shape})
    return content.getvalue()


def places_in(record):
    """Every `(container, key)` within a JSON document."""
    keys = record if isinstance(record, dict) else range(len(record)) if isinstance(record, list) else ()
    return [place for key in keys for place in [(record, key), *places_in(record[key])]]
