"""The lattices that HVite writes, with the fields that -q asks for."""

from functools import cache

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.cli.htk.arguments import Call
from hmmkit.cli.htk.paths import renamed
from hmmkit.cli.htk.searches import Searches
from hmmkit.decoding import Decoder, Lattice
from hmmkit.formats import write_slf
from hmmkit.graphs import WordCompiler
from hmmkit.language import Lexicon, word_sequence

_DEFAULT_FIELDS = "tvaldmn"


def check_lattice_flags(call: Call) -> None:
    if unknown := set(call.get("-q", "")) - set("Atvaldmnr"):
        raise call.misuse(f"-q takes the letters Atvaldmnr, not {min(unknown)}; binary lattices are not supported")
    if "-z" in call and call.get("-l") == "*":
        raise call.misuse("-l '*' names no folder for the lattices of -z")


def write_lattice(call: Call, searches: Searches, lattice: Lattice, name: str, frames: Floats, period: float) -> None:
    fields, lexicon, entries = call.get("-q", _DEFAULT_FIELDS), searches.lexicon, lattice.pronunciations
    header = {"UTTERANCE": name, **({"lmname": call.get("-w")} if call.get("-w") else {})}
    header |= {"lmscale": f"{call.get('-s', 1.0):g}", "wdpenalty": f"{call.get('-p', 0.0):g}"}
    header |= {"prscale": f"{call.get('-r', 1.0):g}", "vocab": lexicon.source}
    scores: dict[str, Floats | list[str]] = {"a": lattice.acoustic} if "a" in fields else {}
    if "r" in fields:
        scores["r"] = np.log([*(entry.probability for entry in entries), 1.0])[lattice.words]
    if "d" in fields and ("-m" in call or "-f" in call):
        scores["d"] = _alignments(call, searches, lattice, frames, period)
    write_slf(
        renamed(name, call.get("-l"), call.get("-z")),
        lattice,
        header=header,
        times=lattice.frames * period if "t" in fields else None,
        scores=scores,
        variants=[lexicon[entry.word].index(entry) + 1 for entry in entries] if "v" in fields else None,
        weighted="l" in fields,
        words_on_links="A" in fields,
    )


def _alignments(call: Call, searches: Searches, lattice: Lattice, frames: Floats, period: float) -> list[str]:
    """For each link, the name, duration and score of each of its word's models."""
    if "-f" in call or searches.context == "cross-word":
        raise call.misuse("states and cross-word models inside lattices are not supported; give -q without d")
    fields, models = call.get("-q", _DEFAULT_FIELDS), searches.models

    @cache
    def decoder(word: int) -> Decoder:
        entry = lattice.pronunciations[word]
        compiler = WordCompiler(models, Lexicon([entry]), context=searches.context, fall_back=True)
        return Decoder(models, compiler.graph(word_sequence([entry.word])))

    @cache
    def alignment(word: int, start: int, end: int) -> str:
        parts = (
            models.physical_names[models.names[unit.name]]
            + f",{(unit.end - unit.start) * period:.2f}" * ("m" in fields)
            + f",{unit.score:.2f}" * ("n" in fields)
            for unit in decoder(word).decode(frames[start:end]).units
        )
        return f":{':'.join(parts)}:"

    links = lattice.words, lattice.frames[lattice.sources], lattice.frames[lattice.targets]
    return [alignment(*link) if link[0] >= 0 else "" for link in zip(*(part.tolist() for part in links), strict=True)]
