"""The self-test, which drives the real panel in desktop Slicer. It needs no network, and it closes the scene."""
