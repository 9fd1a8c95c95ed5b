"""Each decoder's speed, memory and errors at each beam."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hmmkit.benchmarking.contestants import Answer, Contestant, token_passing
from hmmkit.benchmarking.workload import Workload
from hmmkit.decoding import word_errors
from hmmkit.errors import HmmkitError
from hmmkit.graphs.beams import widths_of

Answers = Mapping[str, Answer]


class Measurement(NamedTuple):
    """Errors are shares. Search errors and changed frames are against the exact path, and count failures too."""

    decoder: str
    beam: float
    frames_per_second: float  # of the work alone
    seconds: float  # of one call on all the utterances, with whatever it costs to start
    peak_megabytes: float
    failed: int
    search_errors: float
    changed_frames: float | None
    word_errors: float | None


def sweep(
    workload: Workload, beams: Sequence[float], contestants: Mapping[str, Contestant] | None = None, repeats: int = 3
) -> Iterator[Measurement]:
    """Measure each contestant at each beam, in a process of its own. Times are the best of `repeats`.

    for row in sweep(synthetic_workload(), beams=[10, 20, np.inf]):
        print(row.beam, row.frames_per_second, row.search_errors)
    """
    for beam in beams:
        widths_of(beam)  # refuses a bad beam now, and not in the child
    exact, total = token_passing(workload, np.inf)(workload.frames), sum(map(len, workload.frames.values()))
    if not exact:
        raise HmmkitError("no utterance has a path through this network, even with no beam")
    for name, contestant in (contestants or {"hmmkit": token_passing}).items():
        # Compiling takes more memory than decoding, so a process that is not measured fills any cache on disk.
        for beam in beams[:1]:
            _in_child(name, partial(_timed, contestant, workload, beam, 0))
        for beam in beams:
            answers, seconds, start_up, peak = _in_child(name, partial(_timed, contestant, workload, beam, repeats))
            heard = {utterance: list(answer.words) for utterance, answer in answers.items()}
            differing = [heard.get(utterance) != answer.words for utterance, answer in exact.items()]
            yield Measurement(
                decoder=name,
                beam=beam,
                frames_per_second=total / max(seconds - start_up, seconds / 100),
                seconds=seconds,
                peak_megabytes=peak,
                failed=len(workload.frames.keys() - answers.keys()),
                search_errors=float(np.mean(differing)),
                changed_frames=_changed_frames(workload, exact, answers),
                word_errors=word_errors(workload.references, heard).rate if workload.references else None,
            )


def _timed(
    contestant: Contestant, workload: Workload, beam: float, repeats: int
) -> tuple[Answers, float, float, float]:
    """The answers, the seconds for all utterances and for none, and the peak memory."""
    decode, best = contestant(workload, beam), [np.inf, np.inf]
    answers = decode(dict(list(workload.frames.items())[:1]))  # whatever it compiles or loads on first use
    for _ in range(repeats):
        for index, utterances in enumerate([{}, workload.frames]):
            start = time.perf_counter()
            answers = decode(utterances)
            best[index] = min(best[index], time.perf_counter() - start)
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return dict(answers), best[1], best[0], peak / (1e6 if sys.platform == "darwin" else 1e3)


def _in_child(name: str, work: Callable[[], Any]) -> Any:
    """So that one measurement's memory is not another's."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work()))
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        raise HmmkitError(f'the decoder "{name}" failed') from None
    finally:
        child.join()


def _changed_frames(workload: Workload, exact: Answers, answers: Answers) -> float | None:
    if any(answer.ends is None for answer in answers.values()):
        return None

    def labels(answer: Answer, frames: int) -> np.ndarray:
        return np.array([*answer.words, ""])[np.searchsorted(list(answer.ends or ()), np.arange(frames), side="right")]

    lengths = {name: len(workload.frames[name]) for name in exact}
    same = sum(
        (labels(exact[name], size) == labels(answers[name], size)).sum()
        for name, size in lengths.items()
        if name in answers
    )
    return 1 - float(same) / max(sum(lengths.values()), 1)
