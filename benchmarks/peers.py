"""Other decoders, as contestants for hmmkit.benchmarking.sweep or `hmmkit bench --decoder benchmarks/peers.py:kaldi`.

Kaldi takes any graph. The others take a loop of equally likely units.
"""

import struct
import subprocess
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from hmmkit.arrays import Floats, Ints, owners_of
from hmmkit.benchmarking import Answer, Workload
from hmmkit.formats import read_mlf, write_mmf, write_model_list, write_parameters
from hmmkit.models import Mixtures


def _run(*command: object, folder: Any) -> None:
    subprocess.run(list(map(str, command)), cwd=folder.name, check=True, capture_output=True)


def kaldi(workload: Workload, beam: float) -> Any:
    """gmm-decode-faster, with the model and the graph exported as text and then compiled."""
    scratch, network = TemporaryDirectory(), workload.graph.network
    entries = map(network.pronunciation, range(len(network.vocabulary)))
    printed = {str(at + 1): entry.word if entry.output is None else entry.output for at, entry in enumerate(entries)}
    folder, run = Path(scratch.name), partial(_run, folder=scratch)
    (folder / "model.txt").write_text(_kaldi_model(workload.models.mixtures))
    (folder / "graph.txt").write_text(_kaldi_graph(workload))
    run("gmm-copy", "model.txt", "model")
    run("fstcompile", "graph.txt", "graph")
    for name, frames in workload.frames.items():
        sizes = struct.pack("<bibi", 4, len(frames), 4, frames.shape[1])
        (folder / f"{name}.mat").write_bytes(b"\0BFM " + sizes + frames.astype("<f4").tobytes())

    def decode(utterances: Mapping[str, Floats]) -> dict[str, Answer]:
        options = "--acoustic-scale=1", f"--beam={min(beam, 1e6)}", "--allow-partial=false", "--min-active=1"
        command = ["gmm-decode-faster", *options, "model", "graph", "scp:-", "ark,t:-"]
        script = "".join(f"{name} {name}.mat\n" for name in utterances)
        lines = subprocess.run(
            command, cwd=scratch.name, input=script, capture_output=True, text=True
        ).stdout.splitlines()
        return {name: Answer([*filter(None, map(printed.get, words))]) for name, *words in map(str.split, lines)}

    return decode


def _kaldi_model(mixtures: Mixtures) -> str:
    """Each state is a phone of one state, so that state s has the transition id 2s + 1. The graph has all weights."""

    def bracketed(values: Floats) -> str:
        return "[\n" + "\n".join(" ".join(f"{value:.9g}" for value in row) for row in np.atleast_2d(values)) + " ]"

    count = len(mixtures)
    phones = " ".join(str(state + 1) for state in range(count))
    triples = " ".join(f"{state + 1} 0 {state}" for state in range(count))
    parts = [
        f"<TransitionModel> <Topology> <TopologyEntry> <ForPhones> {phones} </ForPhones>",
        "<State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State>",
        f"</TopologyEntry> </Topology> <Triples> {count} {triples} </Triples>",
        f"<LogProbs> [ 0 {'-0.6931472 ' * 2 * count}] </LogProbs> </TransitionModel>",
        f"<DIMENSION> {mixtures.width} <NUMPDFS> {count}",
    ]
    for weights, means, variances in map(mixtures.__getitem__, range(count)):
        parts += [
            "<DiagGMM> <WEIGHTS>",
            bracketed(weights).replace("\n", " "),
            "<MEANS_INVVARS>",
            bracketed(means / variances),
        ]
        parts += ["<INV_VARS>", bracketed(1 / variances), "</DiagGMM>"]
    return "\n".join(parts) + "\n"


def _kaldi_graph(workload: Workload) -> str:
    graph = workload.graph
    arcs, junctions = graph.weighted(workload.models, workload.lm_scale, workload.penalty), graph.network.junctions
    emitting = np.arange(junctions, len(graph.states))
    sources, targets = np.append(owners_of(graph.offsets), emitting), np.append(graph.targets, emitting)
    inputs = np.where(targets >= junctions, 2 * graph.states[targets] + 1, 0)
    words = np.append(graph.network.words, -1)[graph.links]
    outputs = np.append(np.where(words >= graph.network.pauses, words + 1, 0), np.zeros(len(emitting), int))
    costs = -np.append(arcs.weights, arcs.loops[emitting])
    rows = zip(sources, targets, inputs, outputs, costs, strict=True)
    ordered = sorted((row for row in rows if row[-1] < np.inf), key=lambda row: row[0] != graph.start)
    return "".join(" ".join(map(str, row)) + "\n" for row in ordered) + f"{graph.end}\n"


def hvite(workload: Workload, beam: float, program: tuple[str, ...] = ("HVite",)) -> Any:
    scratch, units = TemporaryDirectory(), workload.models.units
    folder = Path(scratch.name)
    write_mmf(folder / "models", workload.models, binary=True)
    write_model_list(folder / "list", workload.models)
    (folder / "dict").write_text("".join(f"{unit} {unit}\n" for unit in sorted(units)))
    # Nodes 0 to 3 are the start, the two ends of the loop, and the end.
    links = [(0, 1, 0.0), (2, 1, 0.0), (2, 3, 0.0)]
    links += [link for node in range(4, 4 + len(units)) for link in ((1, node, -np.log(len(units))), (node, 2, 0.0))]
    lines = [f"VERSION=1.0\nN={4 + len(units)} L={len(links)}"]
    lines += [f"I={node} W={word}" for node, word in enumerate(["!NULL"] * 4 + list(units))]
    lines += [f"J={link} S={start} E={end} l={weight:.7f}" for link, (start, end, weight) in enumerate(links)]
    (folder / "network").write_text("\n".join(lines) + "\n")
    shortest = {"none": next(iter(workload.frames.values()))[:20]}  # it will not start with no file
    for name, frames in (shortest | dict(workload.frames)).items():
        write_parameters(folder / f"{name}.htk", frames, 0.01, workload.models.feature_kind)

    def decode(utterances: Mapping[str, Floats]) -> dict[str, Answer]:
        options = f"-H models -w network -l * -i out -s {workload.lm_scale} -p {workload.penalty}"
        options += f" -t {beam}" if utterances and beam < np.inf else ""
        _run(
            *program,
            *options.split(),
            "dict",
            "list",
            *(f"{name}.htk" for name in utterances or shortest),
            folder=scratch,
        )
        return {
            name: Answer([label.name for label in labels], [round(100 * (label.end or 0)) for label in labels])
            for name, labels in read_mlf(folder / "out").items()
        }

    return decode


def hmmlearn(workload: Workload, beam: float) -> Any:
    from hmmlearn.hmm import GMMHMM

    mixtures = workload.models.mixtures
    model = GMMHMM(len(mixtures), int(mixtures.sizes[0]), covariance_type="diag")
    model.startprob_, model.transmat_ = _dense_loop(workload)
    parts = zip(*map(mixtures.__getitem__, range(len(mixtures))), strict=True)
    weights, model.means_, model.covars_ = map(np.array, parts)
    model.weights_, model.n_features = weights / weights.sum(axis=1, keepdims=True), mixtures.width
    return lambda utterances: {name: _answer(workload, model.predict(frames)) for name, frames in utterances.items()}


def pomegranate(workload: Workload, beam: float) -> Any:
    """Utterances of one length go as one batch, which is its fastest way."""
    import torch
    from pomegranate.distributions import Normal
    from pomegranate.gmm import GeneralMixtureModel
    from pomegranate.hmm import DenseHMM

    torch.set_num_threads(1)
    mixtures, (start, matrix), states = workload.models.mixtures, _dense_loop(workload), []
    for weights, means, variances in map(mixtures.__getitem__, range(len(mixtures))):
        normals = [Normal(*each, covariance_type="diag") for each in zip(means, variances, strict=True)]
        states.append(GeneralMixtureModel(normals, priors=(weights / weights.sum()).astype("f")))
    model = DenseHMM(states, matrix.astype("f"), start.astype("f"), np.ones(len(states), "f"), check_data=False)

    def decode(utterances: Mapping[str, Floats]) -> dict[str, Answer]:
        answers = dict[str, Answer]()
        for length in set(map(len, utterances.values())):
            batch = {name: frames for name, frames in utterances.items() if len(frames) == length}
            paths = model.viterbi(torch.from_numpy(np.stack(list(batch.values())))).numpy()
            answers |= {name: _answer(workload, path) for name, path in zip(batch, paths, strict=True)}
        return answers

    return decode


def scikit_learn_and_librosa(workload: Workload, beam: float) -> Any:
    """One's mixtures, and the other's Viterbi search."""
    from librosa.sequence import viterbi
    from sklearn.mixture import GaussianMixture

    mixtures, (start, matrix), states = workload.models.mixtures, _dense_loop(workload), []
    for weights, means, variances in map(mixtures.__getitem__, range(len(mixtures))):
        states.append(GaussianMixture(len(weights), covariance_type="diag"))
        vars(states[-1]).update(weights_=weights, means_=means, precisions_cholesky_=variances**-0.5)

    def decode(frames: Floats) -> Answer:
        scores = np.array([state.score_samples(frames) for state in states], float)
        return _answer(workload, viterbi(np.exp(scores - scores.max(axis=0)), matrix, p_init=start))

    return lambda utterances: {name: decode(frames) for name, frames in utterances.items()}


def _dense_loop(workload: Workload) -> tuple[Floats, Floats]:
    """These peers need rows that sum to 1, so the workload must have no penalty. They also have no end state."""
    from scipy.linalg import block_diag

    matrices = list(map(workload.models.matrix_of, workload.models.units))
    start = np.concatenate([matrix[0, 1:-1] for matrix in matrices]) / len(matrices)
    exits = np.concatenate([matrix[1:-1, -1] for matrix in matrices])
    dense = block_diag(*(matrix[1:-1, 1:-1] for matrix in matrices)) + np.outer(exits, start)
    return start, dense / dense.sum(axis=1, keepdims=True)


def _answer(workload: Workload, states: Ints) -> Answer:
    units, positions = np.divmod(states.astype(int), workload.models.offsets[1])
    ends = np.append(np.flatnonzero(np.diff(positions) < 0) + 1, len(states))
    return Answer([workload.models.units[unit] for unit in units[ends - 1]], ends.tolist())
