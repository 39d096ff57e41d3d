"""Finding an organ in a scan: which part of it a patch shows, and where those parts agree."""
