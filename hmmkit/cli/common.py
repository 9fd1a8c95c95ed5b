"""How every command reports: results on standard output, and all else on standard error."""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import reduce, wraps
from typing import TYPE_CHECKING, Any

import click

from hmmkit.errors import HmmkitError, describe

if TYPE_CHECKING:
    from hmmkit.jobs import Outcome

SOME_FAILED = 3  # the exit code when the rest were done; 1 is for no result, and 2 for wrong usage


class Command(click.Command):
    """A command that logs to standard error, and gives bad input one line and no traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        import logging

        # The work is shared out by --jobs; BLAS's own threads would only spin and slow the start.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        gc.set_threshold(200_000)  # imports and label files make many objects and no garbage
        atexit.register(gc.freeze)  # nor need they be searched on the way out
        handler = logging.StreamHandler(_CurrentStandardError())
        for package in "hmmkit", "asm":
            logger = logging.getLogger(package)
            logger.addHandler(handler)
            logger.setLevel(logging.INFO)
            ctx.call_on_close(lambda logger=logger: logger.removeHandler(handler))
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (HmmkitError, OSError) as error:
            raise click.ClickException(describe(error)) from None
        except UnicodeEncodeError as error:
            name = error.object[max(error.start - 40, 0) : error.end + 20]
            raise click.ClickException(f"{name!a}: a name here is not {error.encoding} text; rename the file") from None
        except MemoryError as error:
            raise click.ClickException(f"out of memory; try fewer --jobs or shorter recordings. {error}") from None


class Commands(Command, click.Group):
    """The same for a group, which lists its commands in the order given."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


class _CurrentStandardError:
    """A progress bar swaps sys.stderr while it shows, to keep itself below the messages."""

    def write(self, text: str) -> None:
        sys.stderr.write(text)


def finish(outcomes: "Sequence[Outcome[Any]]") -> None:
    """End a command with its counts, and an exit code that says whether any item failed."""
    from hmmkit.jobs import summarise

    click.echo(summarise(outcomes), err=True)
    failed = sum(outcome.status == "failed" for outcome in outcomes)
    if failed:
        raise click.exceptions.Exit(1 if failed == len(outcomes) else SOME_FAILED)


def option_group(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """One decorator for several options, which --help lists in this order."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


def jobs_option(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command --jobs and --scheduler, which reach it as the one argument `workers`."""

    @click.option("--jobs", "-j", type=click.IntRange(min=1), metavar="N", help="Threads to use [default: all cores].")
    @click.option(
        "--scheduler",
        metavar="ADDRESS",
        envvar="HMMKIT_SCHEDULER",
        help="Work on this Dask cluster, which must share your folders.",
    )
    @wraps(command)
    def with_workers(jobs: int | None, scheduler: str | None, **arguments: Any) -> Any:
        from hmmkit.cluster import connect
        from hmmkit.jobs import Workers

        with connect(scheduler) if scheduler else nullcontext() as client:
            return command(workers=Workers(jobs, _progress if sys.stderr.isatty() else None, client), **arguments)

    return with_workers


def _progress(results: Iterable[object], total: int, title: str) -> Iterator[object]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(results, total, description=title)
