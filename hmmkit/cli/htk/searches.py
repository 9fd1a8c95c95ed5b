"""HVite's flags and configuration, as the settings of the word compiler and the decoder."""

from dataclasses import replace
from functools import cache, lru_cache, partial

import numpy as np

from hmmkit.arrays import Floats, within
from hmmkit.cli.htk.arguments import Call
from hmmkit.cli.htk.beams import beams_of
from hmmkit.cli.htk.reporting import ToolError, numbered
from hmmkit.decoding import BestPath, Decoder, best_sentences
from hmmkit.errors import HmmkitError, NoPathError
from hmmkit.formats import read_dictionary
from hmmkit.graphs import Context, Graph, WordCompiler, covers
from hmmkit.language import Lexicon, WordNetwork
from hmmkit.language.bigrams import LOG_ZERO
from hmmkit.models import ModelSet
from hmmkit.unit_names import phone_of

_LATTICE_BEAM, _LATTICE_BEAM_PER_SCALE = 30.0, 4.0

Compiled = tuple[WordNetwork, Graph]


class Searches:
    """Compiles networks and finds their best paths. Of the dictionary, only `words` are read, if they are known."""

    def __init__(self, call: Call, models: ModelSet, dictionary: str, words: set[str] | None) -> None:
        self._call, self.models, self._beams = call, models, beams_of(call)
        with numbered(3213):
            self.lexicon = read_dictionary(dictionary, words)
            self.context = _context(call, models, self.lexicon)
        # The decoder scales pronunciations along with the language model, so a scale of 0 goes into the weights.
        scale, weighted = call.get("-s", 1.0), any(entry.probability < 1 for entry in self.lexicon.entries)
        self._unweighted, self._scale = weighted and not scale, scale or float(weighted)
        pronunciation_scale = call.get("-r", 1.0) / (self._scale or 1.0)
        self._compiler = WordCompiler(
            models, self.lexicon, context=self.context, pronunciation_scale=pronunciation_scale, fall_back=True
        )
        self._wanted = (*call.values("-n"), 1, 1)[1]
        if self._wanted < 1:
            raise call.misuse(f"-n asks for {self._wanted} transcripts, but the least is 1")
        self._decoder = lru_cache(maxsize=16)(self._new_decoder)

    def compile(self, network: WordNetwork, source: str) -> Compiled:
        if self._unweighted:
            network = replace(network, weights=np.zeros_like(network.weights))
        elif self._scale and not within(network.weights, LOG_ZERO / 2, np.inf):
            network = replace(network, weights=np.where(network.weights > LOG_ZERO / 2, network.weights, -np.inf))
        try:
            return network, self._compiler.graph(network)
        except HmmkitError as error:
            lacks_word = any(word not in self.lexicon for word in network.vocabulary)
            raise ToolError(8220 if lacks_word else 8231, f"{source}: {error}") from None

    def best(self, compiled: Compiled, frames: Floats, failed: list[float]) -> list[BestPath]:
        """The best path and any alternatives that -n asks for. The beams that had to be widened go in `failed`."""
        for beam in self._beams[:-1]:
            try:
                return self._paths(*compiled, frames, beam)
            except NoPathError:
                failed.append(beam)
        return self._paths(*compiled, frames, self._beams[-1])

    def _paths(self, network: WordNetwork, graph: Graph, frames: Floats, beam: float) -> list[BestPath]:
        width = max(_LATTICE_BEAM, _LATTICE_BEAM_PER_SCALE * self._scale)
        path = self._decoder(graph, beam, width if self._wanted > 1 or "-z" in self._call else None).decode(frames)
        if self._wanted == 1 or not path.complete:
            return [path]

        def search(words: WordNetwork) -> BestPath:
            return self._new_decoder(self._compiler.graph(words), beam, None).decode(frames)

        return best_sentences(path, self._wanted, network, search)

    def _new_decoder(self, graph: Graph, beam: float, lattice_beam: float | None) -> Decoder:
        call = self._call
        return Decoder(
            self.models,
            graph,
            beam=[beam],
            lm_scale=self._scale,
            penalty=call.get("-p", 0.0),
            detail="states" if "-f" in call else "units" if "-m" in call else "words",
            word_beam=call.get("-v") or np.inf,
            max_active=call.get("-u", 0) * int(np.diff(self.models.offsets).max()) or None,  # -u counts models
            lattice_beam=lattice_beam,
            allow_partial=beam == self._beams[-1] and call.config.boolean("FORCEOUT", False),
        )


def _context(call: Call, models: ModelSet, lexicon: Lexicon) -> Context:
    """The least context, of those that the configuration allows, with which the whole dictionary can be spelt."""
    forced, across = (call.config.boolean(key, False) for key in ("FORCECXTEXP", "ALLOWXWRDEXP"))
    if all(phone_of(name) == name for name in models.units):
        return "none"
    if not (forced or call.config.boolean("ALLOWCXTEXP", True)):
        return "none"
    if forced:
        return "cross-word" if across else "word-internal"
    whole = cache(partial(read_dictionary, lexicon.source))

    def suffices(context: Context) -> bool:
        # The words in use settle most cases, without the cost of reading the rest.
        parts = (lambda: lexicon), whole
        return all(covers(models, context, (entry.phones for entry in part().entries)) for part in parts)

    return "none" if suffices("none") else "cross-word" if across and not suffices("word-internal") else "word-internal"
