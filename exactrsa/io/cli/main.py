"""The entry point, which converts every exception to one message and an exit status.

The imports are lazy so that they run inside `main`, which handles Ctrl-C, and so that `--help`
does not load sympy.
"""

import gc
import io
import os
import sys
lazy import warnings
lazy from argparse import Namespace
lazy from collections.abc import Sequence

lazy from exactrsa.core.budget import budget
lazy from exactrsa.errors import Error
lazy from exactrsa.io.cli.argument_parser import build_parser
lazy from exactrsa.io.cli.commands import COMMANDS
lazy from exactrsa.io.cli.error_hints import format_error
lazy from exactrsa.io.cli.output import print_message, reject_input_as_output

_EXIT_FAILURE = 1
_EXIT_SIGINT, _EXIT_SIGPIPE = 130, 141  # 128 + the signal number, as shells report them
# Allocations between collections. At the default, they take a third of a large table's time.
_GC_THRESHOLD = 100_000


def _run_command(options: Namespace) -> int:
    """Run the parsed command, and return its exit status."""
    try:
        reject_input_as_output(options)
        with budget(options.budget), warnings.catch_warnings():
            warnings.showwarning = lambda message, *location: print_message(str(message))
            COMMANDS[options.command](options)
    except BrokenPipeError:
        # Python flushes stdout at exit, which would raise the error again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _EXIT_SIGPIPE
    except OSError as error:  # from writing: the readers convert theirs to ModelError
        message = f"{options.output or 'standard output'}: cannot be written: {error.strerror}."
    except Error as error:
        message = format_error(error, options.command)
    except ImportError as error:  # a missing optional dependency
        message = str(error)
    except Exception as error:
        message = f"internal error. Please report it: {error!r}"
    else:
        return 0
    print_message(message)
    return _EXIT_FAILURE


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows code page cannot encode α
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        gc.set_threshold(_GC_THRESHOLD)
        return _run_command(build_parser().parse_args(arguments))
    except KeyboardInterrupt:
        print("exactrsa: interrupted.", file=sys.stderr)
        return _EXIT_SIGINT
