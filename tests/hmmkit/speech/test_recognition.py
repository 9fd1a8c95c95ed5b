import json
import shutil

import numpy as np
import pytest
import soundfile
import soxr
from praatio.textgrid import openTextgrid

from hmmkit import speech
from hmmkit.formats import read_slf
from hmmkit.models import log_likelihoods


def lines_of(vowels):
    return "".join(f"{name} {' '.join(truth.words)}\n" for name, truth in vowels.truth.items())


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--loop", "--adapt", "none", "--jobs", "2"],
        ["--lm", "exp/lm.arpa", "--rescore", "exp/lm.arpa", "--max-active", "200"],
        ["--enrol", "test", "--adapt", "cmllr,mllr,map"],
    ],
)
def test_decoding_finds_the_words(hmmkit, vowels, options):
    assert hmmkit("decode", "model", "test", *options).stdout == lines_of(vowels)


def test_a_grammar_in_any_case_with_new_words(hmmkit, tmp_path):
    (tmp_path / "grammar").write_text("( < ae | new > )")
    command = "decode", "model", "test/di/0.wav", "--grammar", tmp_path / "grammar"
    assert "lacks the words: new" in hmmkit(*command, code=1).output
    (tmp_path / "more").write_text("\nNEW e ii o\n")
    assert 'more:2: new uses phone "ii"' in hmmkit(*command, "--lexicon", tmp_path / "more", code=1).output
    (tmp_path / "more").write_text("NEW e i o\n")
    assert set(hmmkit(*command, "--lexicon", tmp_path / "more").stdout.split()[1:]) <= {"ae", "new"}


def test_json_ctm_nbest_and_lattices(hmmkit, vowels, tmp_path):
    wide = "--lattice-beam", 400, "--beam", 400, "--word-beam", 400
    hmmkit("decode", "model", "test", "-o", tmp_path / "h.json", "--nbest", 2, "--lattices", tmp_path, *wide)
    first, truth = json.loads((tmp_path / "h.json").read_text())[0], vowels.truth["di/0"]
    assert first["text"] == first["nbest"][0]["text"] == " ".join(truth.words)
    assert len({each["text"] for each in first["nbest"]}) == 2
    assert all(0.5 < word["confidence"] <= 1 for word in first["words"])
    assert set(truth.words) <= set(read_slf(tmp_path / "di/0.lat").vocabulary)
    rows = [line.split() for line in hmmkit("decode", "model", "test", "--format", "ctm").stdout.splitlines()[:4]]
    np.testing.assert_allclose([float(row[2]) for row in rows], [start for start, _ in truth.times], atol=0.06)


def test_an_input_is_never_the_output(hmmkit):
    assert "one of the inputs" in hmmkit("decode", "model", "test", "-o", "test/di/0.txt", code=1).output


@pytest.mark.parametrize("methods", [["cmllr"], ["mllr"], ["map"]])
def test_each_adaptation_fits_a_new_voice_better(vowels, rng, methods):
    model = vowels.model.with_settings(adaptation={"methods": methods})
    audio = [vowels.say(vowels.words, rng, 1.1)[0] for _ in range(6)]
    texts, plain = [" ".join(vowels.words)] * 5, model.with_settings(adaptation={"methods": []})
    features = speech.Recogniser(model)._front_end.compute(audio[5])

    def fit(speaker):
        best = log_likelihoods(speaker.mixtures, speaker.frames(features)).max(1).mean()
        return best + np.linalg.slogdet(speaker.cmllr[:, :-1])[1]

    before = fit(speech.Recogniser(plain).adapt(audio[:5]))
    for speaker in speech.Aligner(model).adapt(audio[:5], texts), speech.Recogniser(model).adapt(audio[:5]):
        assert fit(speaker) > before + 0.2


def test_streaming_gives_the_batch_words_however_it_is_cut(vowels, rng):
    recogniser = speech.Recogniser(vowels.model)
    speaker = recogniser.adapt([truth.samples for truth in vowels.truth.values()])
    for truth in list(vowels.truth.values())[:3]:
        samples = soxr.resample(truth.samples, 8000, 16000)
        assert recogniser.transcribe(samples, 16000, speaker=speaker).text.split() == truth.words
        for known in speaker, None:
            stream, cuts = recogniser.stream(16000, speaker=known), np.sort(rng.integers(len(samples), size=40))
            partials = [stream.push(piece) for piece in np.split(samples, cuts)]
            assert stream.finish() == truth.words and truth.words[:2] in partials


def test_alignment_finds_the_times_and_the_wrong_transcript(hmmkit, vowels, tmp_path):
    data, out = shutil.copytree("test", tmp_path / "data"), tmp_path / "out"
    (data / "ed/3.txt").write_text("ae " * 6)
    (data / "ed/4.txt").write_text("oai " * 40)
    assert "ed/4: no path: 360 frames are needed" in hmmkit("align", "model", data, "-o", out, code=3).output
    assert (out / "worst.tsv").read_text().splitlines()[1].startswith("ed/3\t")
    for name, truth in list(vowels.truth.items())[:5]:
        grid = openTextgrid(str(out / f"{name}.TextGrid"), includeEmptyIntervals=False)
        assert [word.label for word in grid.getTier("words")] == truth.words
        assert "".join(phone.label for phone in grid.getTier("phones")) == "".join(truth.words).lower()
        np.testing.assert_allclose([word[:2] for word in grid.getTier("words")], truth.times, atol=0.06)
        assert grid.maxTimestamp == len(truth.samples) / 8000


def test_a_textgrid_of_the_users_is_never_lost(hmmkit, tmp_path):
    grid, command = tmp_path / "0.TextGrid", ("align", "model", "test/di/0.wav", "-o", tmp_path)
    grid.write_text("mine")
    assert "not written by an earlier run" in hmmkit(*command, code=1).output
    grid.unlink()
    hmmkit(*command)
    grid.write_text("corrected")
    hmmkit(*command)
    assert grid.read_text() == "corrected"


def test_segments_and_commands(hmmkit, vowels, tmp_path):
    first, second = vowels.truth["di/0"], vowels.truth["ed/0"]
    soundfile.write(tmp_path / "call.wav", np.concatenate([first.samples, second.samples]), 8000)
    middle = len(first.samples) / 8000
    (tmp_path / "wav.scp").write_text(f"../call cat {tmp_path}/call.wav |\n")
    (tmp_path / "segments").write_text(f"b ../call {middle} -1\na ../call 0 {middle}\nlate ../call 90 91\n")
    (tmp_path / "utt2spk").write_text("a di\nb ed\nlate ed\n")
    (tmp_path / "text").write_text(f"a {' '.join(first.words)}\nb {' '.join(second.words)}\nlate AE\n")
    result = hmmkit("align", "model", tmp_path, "-o", tmp_path / "out", "--run-commands", code=3)
    assert "late: it runs from 90 to 91 s" in result.output
    grid = openTextgrid(str(tmp_path / "out/%2E./call.TextGrid"), includeEmptyIntervals=False)
    np.testing.assert_allclose(
        [word[:2] for word in grid.getTier("ed - words")], np.add(second.times, middle), atol=0.07
    )
    recordings = speech.read_corpus(tmp_path, run_commands=True)
    speech.write_corpus(tmp_path / "copy", recordings)
    assert speech.read_corpus(tmp_path / "copy", run_commands=True) == recordings


def test_scoring_counts_a_missing_hypothesis_as_deleted(hmmkit, tmp_path):
    (tmp_path / "text").write_text("a Go left, please.\nb twenty-one\nc Stop!\n")
    (tmp_path / "utt2spk").write_text("a ann\nb ann\nc bob\n")
    (tmp_path / "hyp").write_text("b TWENTY ONE\na NO LEFT PLEASE\n")
    report = hmmkit("score", tmp_path, tmp_path / "hyp").stdout
    assert report.startswith("WER 33.33% (95% interval ") and "1 utterances have no hypothesis" in report
    assert "100.00%      1      0      1      0  bob" in report and "go -> no" in report
    assert "6 errors in 5 words" in hmmkit("score", tmp_path / "text", tmp_path / "hyp", "--exact").stdout


def test_an_utterance_that_now_fails_leaves_no_old_result(hmmkit, vowels, tmp_path):
    data, out = shutil.copytree(vowels.folder / "test/di", tmp_path / "data"), tmp_path / "out"
    for code, broken in (0, []), (3, ["0"]), (1, "1234"):
        for name in broken:
            (data / f"{name}.wav").write_text("no audio")
        hmmkit("align", "model", data, "-o", out, code=code)
        hmmkit("decode", "model", data, "--lattices", out, code=code)
        count = {0: 5, 3: 4, 1: 0}[code]
        assert len(list(out.glob("*.TextGrid"))) == len(list(out.glob("*.lat"))) == count
        assert len(list(out.glob("*.TextGrid.old-*"))) == 5 - count and (out / "words.ctm").exists() == bool(count)
