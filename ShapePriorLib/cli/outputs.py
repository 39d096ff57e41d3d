"""A command's output files: checked before the work, and written all or not at all."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from ..errors import ShapePriorError
from ..io.atomic import atomic_path
from ..io.outputs import check_output
from ..io.paths import PathLike, quoted


def check_outputs(paths: Sequence[PathLike], inputs: Sequence[PathLike | None]) -> None:
    seen = set()
    for path in paths:
        check_output(path, inputs)
        if (real := os.path.normcase(os.path.realpath(path))) in seen:
            raise ShapePriorError(f"The output {quoted(path)} is given twice. Give each output its own name.")
        seen.add(real)


def write_together(writers: Mapping[Path, Callable[[Path], object]]) -> None:
    """Call each writer on a temporary path, and put the files in place once all have succeeded."""
    with ExitStack() as stack:
        for path, write in writers.items():
            temporary = stack.enter_context(atomic_path(path))
            try:
                write(temporary)
            except ShapePriorError as error:
                raise ShapePriorError(str(error).replace(quoted(temporary), quoted(path))) from error
