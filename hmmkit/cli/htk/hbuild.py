"""HBuild: make a word network from a word list or a bigram."""

from collections.abc import Sequence
from dataclasses import replace

from hmmkit.cli.htk.arguments import Call, Flag, Tool
from hmmkit.cli.htk.reporting import ToolError, numbered
from hmmkit.cli.htk.transcripts import read_words
from hmmkit.errors import some_of
from hmmkit.files import check_output
from hmmkit.formats import read_arpa, read_bigram_matrix, write_slf
from hmmkit.formats.strings import unquote_if_whole
from hmmkit.language import WordNetwork, bracketed_loop, ngram_network, trimmed

TOOL = Tool(
    "HBuild",
    3000,
    "words network",
    {
        "-m": Flag("s", "build from a matrix bigram"),
        "-n": Flag("s", "build from a back-off bigram"),
        "-s": Flag("s s", "the back-off bigram's start and end words [!ENTER !EXIT]"),
        "-t": Flag("s s", "put these words before and after the loop"),
        "-u": Flag("s", "the back-off bigram's unknown word [!NULL]"),
        "-z": Flag("", "leave out the unknown word"),
    },
    {"-b": "binary networks", "-w": "word-pair grammars", "-x": "sub-lattices"},
)


def run(call: Call) -> None:
    source, target = call.take("a word list"), call.take("a file for the network")
    call.finish()
    check_output(target, [source, call.get("-m"), call.get("-n")])
    if "-m" in call and "-n" in call:
        raise call.misuse("-m and -n each name a bigram; give one")
    if not (words := read_words(call, source)):
        raise ToolError(3013, f"{source}: there are no words in this list")
    if "-m" in call or "-n" in call:
        with numbered(8150):
            network = read_bigram_matrix(call.get("-m")).network() if "-m" in call else _backed_off(call)
        _check_listed(network.vocabulary, words, source)
    else:
        network = bracketed_loop(words, call.values("-t"))
    write_slf(target, replace(network, weights=network.weights.round(2)))  # HTK's precision, which decides near ties


def _backed_off(call: Call) -> WordNetwork:
    path, (start, end) = call.get("-n"), call.values("-s") or ("!ENTER", "!EXIT")
    ngram = read_arpa(path, (start, end))
    if not call.config.boolean("RAWMITFORMAT", False):
        ngram = replace(ngram, vocabulary=list(map(unquote_if_whole, ngram.vocabulary)))
    if lacking := [edge for edge in (start, end) if edge not in ngram.index]:
        raise ToolError(3030, f"{path}: it lacks {' and '.join(lacking)}; name its start and end words with -s")
    words = ngram.index.keys() - ({call.get("-u", "!NULL")} if "-z" in call else set())
    return trimmed(ngram_network(ngram, words, spoken_edges=True))


def _check_listed(used: Sequence[str], listed: Sequence[str], source: str) -> None:
    if unlisted := sorted(set(used) - {*listed, "!NULL"}):
        raise ToolError(3031, f"{source}: it lacks these words of the bigram: {some_of(unlisted)}")
