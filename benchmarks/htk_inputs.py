"""Large inputs for HTK's tools, made beside those that the classic AN4 script leaves in the current folder."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import soundfile

from hmmkit import formats
from hmmkit.models import clone, split
from hmmkit.models.editing import unshare
from hmmkit.models.tying import without_unused


def write_inputs(music: Path) -> None:
    rng = np.random.default_rng(0)
    Path("music").symlink_to(music)
    clips = [f"music/{name}" for name in (music / "all.scp").read_text().split()]
    _write("music.scp", clips * 10)
    _write("clips.scp", clips[:4])
    _audio()
    _words(rng)
    _models(rng)


def _write(path: str, lines: Iterable[str]) -> None:
    Path(path).write_text("".join(f"{line}\n" for line in lines))


def _audio() -> None:
    samples = np.concatenate([soundfile.read(path, dtype="int16")[0] for path in sorted(Path("wav").iterdir())])
    soundfile.write("long.wav", samples, 16000)
    Path("tiny").mkdir()
    for number, piece in enumerate(samples[: 5000 * 4000].reshape(5000, -1)):
        soundfile.write(f"tiny/{number}.wav", piece, 16000)
    _write("tiny.scp", (f"tiny/{number}.wav out/{number}.mfc" for number in range(5000)))
    _write("wav.scp", Path("code.scp").read_text().replace("mfc/", "out/").splitlines())
    files = Path("train.scp").read_text().split()
    _write("few.scp", files[::40])
    _write("third.scp", files[::3])
    _write("tenfold.scp", files * 10)


def _words(rng: np.random.Generator) -> None:
    """A dictionary with stress marks, sentences whose words follow Zipf's law, and a recogniser's take on them."""
    phones = np.array([phone + "1" * (phone[0] in "aeiou") for phone in Path("mono0.list").read_text().split()])
    words = np.array([f"W{number:06}" for number in range(130_000)])
    spellings = np.split(rng.choice(phones[phones != "sil"], 1_000_000), rng.integers(3, 11, len(words)).cumsum())
    _write("big.dict", (" ".join([word, *spelling]) for word, spelling in zip(words, spellings, strict=False)))
    _write("big.list", ["!ENTER", "!EXIT", *words[:20_000]])
    _write("big.ded", ["RS cmu", "AS sp", "MP sil sil sp"])
    _write("big.led", ["EX", "IS sil sil", "WB sil", "TC"])
    said = words[(20_000 ** rng.random((20_000, 15))).astype(int)]
    heard = np.where(rng.random(said.shape) < 0.15, rng.permuted(said), said)
    for kind, sentences in {
        "lab": said.tolist(),
        "rec": [row[rng.random(15) > 0.03].tolist() for row in heard],
    }.items():
        entries = ("\n".join([f'"*/{number}.{kind}"', *row, "."]) for number, row in enumerate(sentences))
        _write(f"big_{kind}.mlf", ["#!MLF!#", *entries])
    for name, size in {"small": 10, "big": 10_000}.items():
        _write(f"{name}.gram", [f"$name = {' | '.join(words[2:size])};", f"( {words[0]} < $name > {words[1]} )"])


def _models(rng: np.random.Generator) -> None:
    mono = formats.read_mmf("mono1/macros", "mono1/hmmdefs")
    for gaussians in 1, 3, 64:
        formats.write_mmf(f"mono{gaussians}.mmf", split(mono, gaussians), binary=True)
    formats.write_mmf("iy", split(without_unused(clone(mono, ["iy"])), 3))

    # The triphones that the transcripts use, and unseen ones up to 5,000 states.
    untied = formats.read_mmf("untied/macros", "untied/hmmdefs", model_list="tri.list")
    phones = [phone for phone in mono.units if phone not in ("sil", "sp")]
    unseen = [f"{left}-{phone}+{right}" for left in phones for phone in phones for right in phones]
    units = list(dict.fromkeys([*untied.units, *rng.permutation(unseen).tolist()]))
    formats.write_mmf("wide.mmf", split(unshare(clone(mono, units[:1667])), 3))
    _write("wide.list", units[:1667])
    _write("unseen.list", units)
    _write("split.hed", ["MU 8 {*.state[2-4].mix}"])
    script = Path("tied1/edit.hed").read_text().replace("CO ", "CO out/").replace("ST ", "ST out/")
    _write("trees.hed", [script])
    _write("unseen.hed", [script.replace("full.list", "unseen.list")])
