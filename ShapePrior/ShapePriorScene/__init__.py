"""Between Slicer's scene and the library: MRML in and out, with no Qt and no global scene."""
