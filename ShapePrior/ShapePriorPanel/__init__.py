"""The clinician's panel: Qt widgets over a `Session`, with no logic of their own."""
