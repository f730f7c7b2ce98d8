"""Writing results to a file or standard output, and messages to standard error."""

import shutil
import sys
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from exactrsa.errors import ModelError


def print_message(message: str) -> None:
    print(f"exactrsa: {message}", file=sys.stderr)


def reject_input_as_output(options: Namespace) -> None:
    """Raise ModelError if --output would overwrite the MODEL or COUNTS file."""
    if options.output is None or not options.output.exists():
        return
    for name in (options.model, getattr(options, "counts", None)):
        if name and Path(name).is_file() and options.output.samefile(name):
            raise ModelError(f"{options.output}: this is an input. Choose another --output.")


def write_output(text: str, path: Path | None) -> None:
    """Write `text` to `path` atomically, or to standard output if `path` is None."""
    text = text.removesuffix("\n") + "\n"
    if path is None:
        print(text, end="", flush=True)
    elif path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        path.write_text(text, encoding="utf-8")
    else:
        target = path.resolve()
        with TemporaryDirectory(dir=target.parent) as directory:
            temporary_file = Path(directory, "output")
            temporary_file.write_text(text, encoding="utf-8")
            if target.exists():
                shutil.copymode(target, temporary_file)
            temporary_file.replace(target)
