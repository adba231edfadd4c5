"""The entry point: the commands, and the one place where errors become messages."""

import atexit
import gc
import os
import signal
import sys
import threading
import warnings
from typing import Any

import click

from comoment.cli.describe import describe
from comoment.cli.explore import explore
from comoment.cli.fit import fit
from comoment.cli.pca import pca
from comoment.cli.predict import predict
from comoment.cli.progress import progress_bar
from comoment.cli.terminal import fail, notify
from comoment.errors import InputError
from comoment.kernels.worth import one_job


@click.group(
    commands=[describe, pca, fit, predict, explore], context_settings={"max_content_width": 100}
)
@click.version_option(
    package_name="comoment", message="comoment %(version)s", help="Print the version."
)
@click.pass_context
def app(context: click.Context) -> None:
    """From a table to a validated model, its principal components and its predictions."""
    if context.invoked_subcommand != explore.name:
        context.with_resource(one_job())


def main() -> None:
    # A kill unwinds like Ctrl-C, so that half-written files are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.unraisablehook = _repeat_interrupt
    # Imports make many objects and little garbage, so collecting less often starts faster.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    warnings.showwarning = _show_warning
    try:
        with progress_bar():
            try:
                with app.make_context("comoment", sys.argv[1:]) as context:
                    app.invoke(context)
            finally:
                sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.exceptions.Exit as answered:
        sys.exit(answered.exit_code)
    except KeyboardInterrupt:
        sys.exit(130)
    except InputError as error:
        fail(str(error))
    except MemoryError:
        fail("there is not enough memory. Choose fewer columns with --features or --drop.")
    except OSError as error:
        # Python flushes standard output again as it exits, which must not fail a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        fail(f"{error.filename or 'cannot finish'}: {error.strerror or error}.")


def _repeat_interrupt(lost: "sys.UnraisableHookArgs") -> None:
    """Python discards a Ctrl-C that lands while an object is being cleaned up, so send it again."""
    if lost.exc_type is KeyboardInterrupt:
        threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGTERM)).start()
    else:
        sys.__unraisablehook__(lost)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    notify([str(message)])
