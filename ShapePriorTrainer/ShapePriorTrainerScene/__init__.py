"""Training and inspection in terms of MRML. No Qt, so that it is tested without a display."""
