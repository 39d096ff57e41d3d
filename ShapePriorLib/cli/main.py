"""The `shapeprior` command."""

import argparse
import io
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module

from .. import __version__
from ..errors import ShapePriorError

# Modules of this package. Each has `add_parser(commands) -> ArgumentParser` and `run(arguments) -> int | None`,
# and imports numpy and everything heavier inside `run`, so that `--help` answers at once.
COMMANDS: list[str] = [
    "demo",
    "segment",
    "batch",
    "analyse",
    "train",
    "add",
    "evaluate",
    "inspect",
    "dataset",
    "experiment",
    "catalogue",
]

_INTERRUPTED = 130


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="shapeprior",
        description="Segment an organ from a few landmarks with a learned shape prior.",
        epilog="Start with 'shapeprior demo'. This is research software, not a medical device.",
    )
    parser.add_argument("--version", action="version", version=f"shapeprior {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f".{name}", __package__)
        module.add_parser(commands).set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not end a job.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = build_parser().parse_args(argv)
    try:
        with _termination_as_interrupt():
            return int(arguments.run(arguments) or 0)
    except (ShapePriorError, OSError) as error:
        print("shapeprior: error:", *str(error).splitlines(), file=sys.stderr)
        return 1
    except MemoryError:
        print("shapeprior: error: There is not enough memory. Close other programs, or crop the scan.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("shapeprior: interrupted", file=sys.stderr)
        return _INTERRUPTED


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """A request to terminate is taken like Ctrl+C, which stops the workers and removes half-written files."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        yield
