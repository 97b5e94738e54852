"""The process around a command: errors become messages and exit statuses."""

import atexit
import io
import os
import signal
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

import click

from kavosh.cli.commands import kavosh
from kavosh.common.phrases import printable
from kavosh.errors import AmbiguousLayout, KavoshError
from kavosh.secrecy import shown, without_secrets

INTERRUPTED, TERMINATED = 130, 143


def main(command: click.Command = kavosh, name: str = "kavosh", arguments: list[str] | None = None) -> NoReturn:
    # A scheduler's SIGTERM cleans up just as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    # OpenBLAS's threads would spin on the cores that we start up on. Fitting asks for them when it needs them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status = run(sys.argv[1:] if arguments is None else arguments, command, name)
    # Leave at once: a thread may be deep in a native call that cannot be interrupted.
    atexit._run_exitfuncs()
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(status)


def run(arguments: list[str], command: click.Command = kavosh, name: str = "kavosh") -> int:
    def censored(text: str) -> str:
        """A password may hold a space, so the arguments themselves are looked for first."""
        for argument in arguments:
            text = text.replace(argument, shown(argument))
        return without_secrets(text)

    def complain(message: str, status: int) -> int:
        print("kavosh:", "\n".join(map(printable, censored(message).splitlines())), file=sys.stderr)
        return status

    try:
        return command.main(arguments, name, standalone_mode=False) or 0
    except click.ClickException as error:
        error.show(usage := io.StringIO())
        print(censored(usage.getvalue()), end="", file=sys.stderr)
        return error.exit_code
    except KeyboardInterrupt, click.Abort:
        return complain("interrupted.", INTERRUPTED)
    except SystemExit as exit:
        return int(exit.code or 0)
    except Exception as error:
        if "--debug" in arguments:
            print(censored(traceback.format_exc()), end="", file=sys.stderr)
        if isinstance(error, AmbiguousLayout):
            return complain(error.with_command(["kavosh", *map(shown, arguments)]), error.exit_status)
        if isinstance(error, KavoshError):
            return complain(str(error), error.exit_status)
        if isinstance(error, MemoryError):
            return complain("out of memory. Pass --memory with what is really free, or raise the support.", 1)
        return complain(f"{type(error).__name__}: {error}. Run again with --debug for the details.", 1)
