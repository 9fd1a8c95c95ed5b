"""What a decoder must offer to be timed, and ours in that form."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from hmmkit.arrays import Floats
from hmmkit.benchmarking.workload import Workload
from hmmkit.decoding import Decoder
from hmmkit.errors import NoPathError


class Answer(NamedTuple):
    """An utterance's words and, if the decoder knows them, the frames at which they end."""

    words: Sequence[str]
    ends: Sequence[int] | None = None


Decode = Callable[[Mapping[str, Floats]], Mapping[str, Answer]]

# Given the workload and a beam, which may be infinity, a contestant does its set-up and returns the function to time.
# That function leaves out any utterance for which it finds no path.
Contestant = Callable[[Workload, float], Decode]


def token_passing(workload: Workload, beam: float, **options: Any) -> Decode:
    """hmmkit's decoder, with no retry at a wider beam. `options` are further ones of Decoder, such as `selection`."""
    options = {"lm_scale": workload.lm_scale, "penalty": workload.penalty, "detail": "words", **options}
    decoder = Decoder(workload.models, workload.graph, beam=[beam], **options)

    def decode(utterances: Mapping[str, Floats]) -> dict[str, Answer]:
        answers = {}
        for name, frames in utterances.items():
            with suppress(NoPathError):
                words = decoder.decode(frames).words
                answers[name] = Answer([word.name for word in words], [word.end for word in words])
        return answers

    return decode
