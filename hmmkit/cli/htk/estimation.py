"""What HInit, HRest and HERest share: HTK's flags as settings of the trainer."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from hmmkit.arrays import Floats
from hmmkit.cli.htk.arguments import Call, Flag
from hmmkit.cli.htk.one_model import OneModel
from hmmkit.cli.htk.reporting import ToolError
from hmmkit.models import ModelSet
from hmmkit.training import Updater
from hmmkit.training.update import Parameter

UPDATE_FLAGS = {
    "-u": Flag("s", "what to update: t transitions, m means, v variances, w weights [tmvw]"),
    "-v": Flag("f", "the least variance, if the models have no varFloor1"),
    "-w": Flag("f", "the least mixture weight, in units of 0.00001"),
}
ITERATION_FLAGS = {
    "-i": Flag("i", "the most iterations [20]"),
    "-e": Flag("f", "stop when an example's log probability gains less than this [0.0001]"),
    "-m": Flag("i", "the fewest examples [3]"),
}
_PARTS: dict[str, Parameter] = {"t": "transitions", "m": "means", "v": "variances", "w": "weights"}


def updater_for(call: Call, models: ModelSet, min_variance: float = 0.0, min_examples: int = 0) -> Updater:
    letters = call.get("-u", "tmvw")
    if not set(letters) <= set(_PARTS):
        raise call.misuse(f"-u {letters} is not supported: adaptation is left out, and the letters are t, m, v and w")
    return Updater(
        min_occupancy=0,
        min_examples=min_examples,
        min_weight=1e-5 * max(call.get("-w", 0.0), 1),
        min_transition=0,
        min_variance=call.get("-v", min_variance) if models.variance_floor is None else 0,
        htk_variances=True,
        fixed=tuple(part for letter, part in _PARTS.items() if letter not in letters),
    )


def examples_of(call: Call, model: OneModel, keep_short: bool = False) -> list[Floats]:
    """The model's examples, less any with fewer frames than it has states."""
    found, states = list(model.examples()), len(model.models.states)
    examples = [frames for frames in found if len(frames) >= (1 if keep_short else states)]
    if short := len(found) - len(examples):
        call.warn(call.tool.number + 22, f"{short} of {len(found)} examples are too short for {states} states")
    if len(examples) < (fewest := max(call.get("-m", 3), 1)):
        raise ToolError(call.tool.number + 21, f"there are {len(examples)} examples, but {fewest} are needed (-m)")
    return examples


@contextmanager
def library_warnings(call: Call, number: int) -> Iterator[None]:
    """Print what the trainer logs as the tool's own warnings."""

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            call.warn(number, record.getMessage())

    logger = logging.getLogger("hmmkit")
    others, logger.handlers = logger.handlers, [Handler(logging.WARNING)]
    try:
        yield
    finally:
        logger.handlers = others
