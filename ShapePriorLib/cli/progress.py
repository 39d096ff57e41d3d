"""A job's progress in the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..progress import Progress

_LAYOUT = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A `Progress` that draws one bar on standard error, if that is a terminal, and clears it at the end."""
    from tqdm import tqdm

    with tqdm(total=1.0, bar_format=_LAYOUT, disable=None, leave=False, smoothing=0, miniters=0) as bar:

        def show(stage: str, done: float) -> None:
            is_new = stage != getattr(bar, "desc", stage)
            bar.set_description_str(stage, refresh=is_new)
            bar.update(min(done, 1.0) - bar.n)

        yield show
