"""HVite: recognise with a word network, or align with transcripts."""

from collections.abc import Iterator

import numpy as np

from hmmkit.cli.htk.arguments import Call, Flag, Tool
from hmmkit.cli.htk.data_files import DATA_FLAGS, DataFiles
from hmmkit.cli.htk.lattice_files import check_lattice_flags, write_lattice
from hmmkit.cli.htk.model_files import LOAD_FLAGS, load_models
from hmmkit.cli.htk.paths import LABEL_FLAGS, LabelFinder, renamed
from hmmkit.cli.htk.reporting import numbered
from hmmkit.cli.htk.searches import Compiled, Searches
from hmmkit.cli.htk.transcripts import FORMAT_FLAGS, OUTPUT_FLAGS, Transcript, label_format, write_transcripts
from hmmkit.decoding import BestPath, LabelStyle, language_scores, path_labels
from hmmkit.errors import NoPathError
from hmmkit.files import check_output
from hmmkit.formats import Source, read_slf
from hmmkit.jobs import Workers
from hmmkit.language import WordNetwork, word_sequence

TOOL = Tool(
    "HVite",
    3200,
    "dictionary models data...",
    {
        "-a": Flag("", "align each file with its labels"),
        "-b": Flag("s", "put this word at both ends of the labels"),
        "-c": Flag("f", "a beam for tied mixtures, which changes nothing"),
        "-f": Flag("", "write the states"),
        "-m": Flag("", "write the models"),
        "-n": Flag("i [i]", "keep alternatives, and write so many [1]"),
        "-o": Flag("s", "leave out Scores, Times, Words, Models, conteXts; Normalise scores; Centre times"),
        "-p": Flag("f", "add this to the score for each word [0]"),
        "-q": Flag("s", "the fields of lattices, from Atvaldmnr [tvaldmn]"),
        "-r": Flag("f", "the scale of pronunciation probabilities [1]"),
        "-s": Flag("f", "the scale of the language model [1]"),
        "-t": Flag("f [f f]", "the beam, a step by which to widen it, and its limit [none]"),
        "-u": Flag("i", "keep about so many models active [all]"),
        "-v": Flag("f", "the beam for word ends [none]"),
        "-w": Flag("[s]", "recognise with this network, or with each file's own"),
        "-y": Flag("s", "the extension of the output [rec]"),
        "-z": Flag("s", "write lattices with this extension"),
        "-B": Flag("", "save transforms in binary, which changes nothing"),
        **OUTPUT_FLAGS,
        **LOAD_FLAGS,
        **LABEL_FLAGS,
        **FORMAT_FLAGS,
        **DATA_FLAGS,
    },
    {**dict.fromkeys(["-h", "-j", "-k", "-E", "-J", "-K"], "adaptation"), "-e": "live audio", "-g": "live audio"},
)

_NO_PATH = "No tokens survived to final node of network"


def run(call: Call) -> None:
    dictionary, model_list = call.take("a dictionary"), call.take("a model list")
    files = call.rest("a data file (live audio is not supported)")
    if "-a" in call and "-w" in call:
        raise call.misuse("-a aligns with labels and -w recognises with a network; give one")
    label_format(call)
    check_lattice_flags(call)
    if "-i" in call:
        check_output(call.get("-i"), [dictionary, model_list, *call.all("-H")])
    job = _Job(call, dictionary, model_list, files)
    write_transcripts(call, job.transcripts())


class _Job:
    def __init__(self, call: Call, dictionary: str, model_list: str, files: list[str]) -> None:
        self._call, self._files, self._style, self._trace = call, files, _style(call), call.trace & 1
        models = load_models(call, model_list).models
        self._load, self._finder = DataFiles(call, models), LabelFinder(call)
        self._heading = [f"Read {len(models)} physical / {len(models.names)} logical HMMs"]
        self._compiled: Compiled | None = None
        if path := call.get("-w"):
            network = _read_network(path)
            self._searches = Searches(call, models, dictionary, set(network.vocabulary))
            self._compiled = _, graph = self._searches.compile(network, path)
            self._heading.append(f"Read lattice with {_size(network)}")
            self._heading.append(f"Created network with {len(graph.states)} nodes / {len(graph.targets)} links")
        elif "-w" in call:
            self._searches = Searches(call, models, dictionary, None)
            self._heading.append("New network will be used for each file")
        else:
            ends, names = call.values("-b"), (Source.parse(file).name for file in files)
            self._said = {name: [*ends, *(label.name for label in self._finder(name)), *ends] for name in names}
            self._searches = Searches(call, models, dictionary, set().union(*self._said.values()))
            self._heading.append("Label file will be used to align each file")

    def transcripts(self) -> Iterator[Transcript]:
        """Each file's labels, in order, printing its trace and reporting each file that has none."""
        call, trace = self._call, self._trace
        if trace:
            print(*self._heading, sep="\n")
        workers = Workers(None if self._compiled else 1)  # building a graph a file holds the GIL
        for lines, transcript, failure in workers.map(self._recognise, self._files):
            if failure:
                call.warn(3289, failure)
            if trace:
                print(*lines, sep="\n")
            if transcript:
                yield transcript

    def _recognise(self, file: str) -> tuple[list[str], Transcript | None, str]:
        call, searches, name = self._call, self._searches, Source.parse(file).name
        lines, compiled = self._network_for(name)
        frames, period, _ = self._load(file)
        failed = list[float]()
        try:
            paths = searches.best(compiled, frames, failed)
        except NoPathError as error:
            return [*lines, *map(_at_beam, failed), _NO_PATH], None, f"{name}: {error}; it is left out"
        lines += map(_at_beam, failed)
        if not paths[0].complete:
            lines += _NO_PATH, "  Output most likely partial hypothesis within network"
        if self._trace:
            lines.append(_summary(paths[0], call.get("-r", 1.0)))
        if "-z" in call:
            write_lattice(call, searches, paths[0].lattice, name, frames, period)
        labels = [path_labels(path, period, self._style, call.get("-r", 1.0)) for path in paths]
        failure = "" if paths[0].complete else f"{name}: no path reaches the end; its labels stop short"
        return lines, (renamed(name, call.get("-l"), call.get("-y", "rec")), labels), failure

    def _network_for(self, name: str) -> tuple[list[str], Compiled]:
        if self._compiled:
            return [f"File: {name}"], self._compiled
        path = self._finder.path_for(name)
        if "-w" in self._call:
            network = _read_network(path)
            line = f"Read lattice with {_size(network)}"
        else:
            network = word_sequence(words := self._said[name])
            line = f"Created lattice with {len(words)} nodes / {max(len(words) - 1, 0)} arcs from label file"
        return [f"Aligning File: {name}", line], self._searches.compile(network, path)


def _style(call: Call) -> LabelStyle:
    letters = call.get("-o", "")
    if unknown := set(letters) - set("NCSTWMX"):
        raise call.misuse(f"-o takes the letters NCSTWMX, not {min(unknown)}")
    shown, changed = (letter not in letters for letter in "TSWMX"), (letter in letters for letter in "NC")
    return LabelStyle("-m" in call, "-f" in call, *shown, *changed)


def _read_network(path: str) -> WordNetwork:
    with numbered(3210):
        return read_slf(path)


def _size(network: WordNetwork) -> str:
    spoken = int((network.words >= 0).sum())  # a node with a word was read as two junctions and a link
    spoken *= 2 * spoken <= network.junctions
    return f"{network.junctions - spoken} nodes / {len(network.words) - spoken} arcs"


def _at_beam(beam: float) -> str:
    return f"{_NO_PATH} at beam {beam:.1f}"


def _summary(path: BestPath, pronunciation_scale: float) -> str:
    """As in HTK, the end of the network pays the penalty too. Act is the number of models in the network."""
    language = sum(language_scores(path, pronunciation_scale))
    if path.complete:  # and there are the weights after the last word
        language += path.score - sum(w.acoustic + path.lm_scale * w.language + path.penalty for w in path.spoken)
    acoustic, language = path.score - language, round(language + path.penalty, 4) + 0.0
    words = "".join(f"{word.pronunciation.word} " for word in path.spoken)
    return (
        f"{words} ==  [{path.frames} frames] {(acoustic + language) / max(path.frames, 1):.4f} "
        f"[Ac={acoustic:.1f} LM={language:.1f}] (Act={np.count_nonzero(path.graph.network.units >= 0):.1f})"
    )
