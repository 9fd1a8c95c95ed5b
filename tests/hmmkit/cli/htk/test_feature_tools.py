"""HCopy, HList and conversion on load, on made-up data."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from hmmkit.features import FeatureSettings, FrontEnd
from hmmkit.formats import read_parameters, write_parameters

CODING = "TARGETKIND = MFCC_0_D_N_Z\nTARGETRATE = 100000\n"


@pytest.fixture
def samples(tool, rng):
    samples = rng.integers(-3000, 3000, 4000).astype(np.int16)
    soundfile.write("a.wav", samples, 16000)
    soundfile.write("a.nist", samples, 16000)
    samples.astype(">i2").tofile("a.raw")
    write_parameters("a.htk", samples, 1 / 16000, "WAVEFORM")
    return samples


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("a.wav", "SOURCEFORMAT = WAVE"),
        ("a.nist", "HPARM: sourceformat = NIST"),
        ("a.raw", "SOURCEFORMAT = NOHEAD\nSOURCERATE = 625\nBYTEORDER = NONVAX"),
        ("a.htk", ""),
        ("a.wav", 'SOURCEFORMAT = WAV\nHWAVEFILTER = "cat $"'),
    ],
)
def test_every_source_gives_the_front_ends_frames(tool, samples, source, lines):
    Path("config").write_text(CODING + lines)
    tool(f"HCopy -C config {source} new/folder/out")
    settings = FeatureSettings.htk(16000, c0=True, deltas=1, absolute_energy=False, subtract_mean=True)
    np.testing.assert_allclose(read_parameters("new/folder/out").frames, FrontEnd(settings).compute(samples), atol=1e-4)


def test_a_files_name_stays_text_in_a_filter(tool, samples):
    Path("a.wav").rename("a; touch b")
    Path("config").write_text('SOURCEFORMAT = WAV\nHWAVEFILTER = "cat $"')
    tool("HCopy -C config 'a; touch b' out")
    assert not Path("b").exists()
    np.testing.assert_array_equal(read_parameters("out").frames[:, 0], samples)


def test_dither_lifts_digital_silence_the_same_way_each_time(tool):
    write_parameters("a", np.zeros(4000), 1 / 16000, "WAVEFORM")
    Path("config").write_text("TARGETKIND = FBANK\nTARGETRATE = 100000\nADDDITHER = 1.0")
    tool("HCopy -C config a b a c")
    assert read_parameters("b").frames.mean() > 1
    assert Path("b").read_bytes() == Path("c").read_bytes()


def test_cutting_and_joining(tool):
    write_parameters("a", np.arange(10.0)[:, None], 0.01)
    Path("script").write_text("name=a[1,2] + a[8,8] joined\n")
    tool("HCopy -S script")
    tool("HCopy -s 250000 -e -300000 a cut")
    assert read_parameters("joined").frames.ravel().tolist() == [1, 2, 8]
    assert read_parameters("cut").frames.ravel().tolist() == [2, 3, 4, 5, 6]


def test_speakers_files_normalise_their_frames(tool, rng):
    for name, mean in ("ann_1", 3), ("ann_2", 5), ("bob_1", -9):
        write_parameters(name, rng.normal(mean, 2, (50, 2)), 0.01)
    tool("HCompV -c speakers -k '%%%_*' -q nmv ann_1 ann_2 bob_1")
    Path("global").write_text("<VARSCALE> 2\n1 9")
    keys = "".join(f"{key}DIR = speakers\n{key}MASK = %%%_*\n" for key in ("CMEAN", "VARSCALE"))
    Path("config").write_text(f"TARGETKIND = USER_Z\nVARSCALEFN = global\n{keys}")
    tool("HCopy -C config ann_1 + ann_2 out")
    frames = read_parameters("out").frames
    np.testing.assert_allclose([frames.mean(axis=0), frames.var(axis=0)], [[0, 0], [1, 9]], atol=1e-4)
