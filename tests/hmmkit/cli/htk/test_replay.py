"""The reference commands for features, model editing and training, through the linked tools."""

import re

import numpy as np
import pytest

from hmmkit.formats import read_mmf, read_parameter_header, read_parameters, read_trees


def assert_same_features(ours, theirs):
    header = read_parameter_header(theirs)
    assert read_parameter_header(ours) == header
    found, wanted = read_parameters(ours).frames, read_parameters(theirs).frames
    step = np.ptp(wanted, axis=0) / 65534 * header.compressed  # a value may round to either side
    scale = np.maximum(abs(wanted), 1) if header.kind == "MELSPEC" else 1  # these run to millions, in float32
    assert (abs(found - wanted) <= 1e-3 * scale + step).all(), ours.name


def assert_same_models(ours, theirs, but=()):
    """Means are held to 1e-3 of their size or deviation, whichever is larger, since many lie near zero."""
    assert set(ours.names) == set(theirs.names)
    for name in set(theirs.names) - set(but):
        np.testing.assert_allclose(ours.matrix_of(name), theirs.matrix_of(name), rtol=1e-3, atol=1e-6, err_msg=name)
        for mine, other in zip(ours.states_of(name), theirs.states_of(name), strict=True):
            (weights, means, variances), wanted = ours.mixtures[mine], theirs.mixtures[other]
            np.testing.assert_allclose(weights, wanted[0], rtol=1e-3, atol=1e-5, err_msg=name)
            assert (abs(means - wanted[1]) <= 1e-3 * np.maximum(abs(wanted[1]), np.sqrt(wanted[2]))).all(), name
            np.testing.assert_allclose(variances, wanted[2], rtol=1e-3, err_msg=name)
    assert macro_names(ours) == macro_names(theirs)


def macro_names(models):
    return {(pool, name) for pool, named in models.macros.items() for name in named}


def numbers_after(words, path):
    return [float(number) for number in re.findall(rf"{words} *= *(\S+)", path.read_text())]


@pytest.fixture
def same_models(reference):
    def check(folder, *paths):
        for path in paths:
            assert_same_models(read_mmf(folder / path), read_mmf(reference / path))

    return check


def test_every_section_of_the_readme_is_replayed(reference, request):
    tests = "".join(path.read_text() for path in request.path.parent.glob("test_*.py"))
    headings = re.findall(r"(?m)^### (.+)", (reference / "README.md").read_text())
    assert headings
    assert [heading for heading in headings if f'"{heading}"' not in tests] == []


def test_waveform_to_parameters(replay, reference):
    written = list(replay("Waveform to parameters").glob("features/*.htk"))
    assert len(written) == 40
    for path in written:
        assert_same_features(path, reference / "features" / path.name)


def test_parameters_to_parameters(replay, reference):
    folder = replay("Parameters to parameters")
    for name in "features/yes16k.decompressed.htk", "features/yes16k.deltas_added.htk":
        assert_same_features(folder / name, reference / name)
    assert (folder / "features/yes16k.hlist.txt").read_text() == (reference / "features/yes16k.hlist.txt").read_text()


def test_shared_macros(replay, same_models):
    same_models(replay("Shared macros, text and binary"), "models/shared.mmf", "models/shared.bin.mmf")


def test_mixture_splitting(replay, same_models):
    same_models(replay("Mixture splitting"), "hhed/mu2.mmf", "hhed/mu5.mmf")


def test_tree_tying(replay, reference):
    """Which of several equal triphones names their shared HMM is arbitrary, so logical names are compared."""
    folder = replay("Decision-tree state tying")
    for name in "models/tied.mmf", "models/tied.bin.mmf":
        ours, theirs = (read_mmf(root / name, model_list=root / "models/tied.list") for root in (folder, reference))
        assert_same_models(ours, theirs)
        assert len(ours) == len(theirs)
    ours, theirs = (read_trees(root / "models/tied.trees")[1] for root in (folder, reference))
    units = (reference / "models/tri_full.list").read_text().split()
    assert [[tree.leaf(unit) for unit in units] for tree in ours] == [[t.leaf(unit) for unit in units] for t in theirs]


@pytest.mark.parametrize(
    ("heading", "mmf", "but"),
    [
        ("HERest, one iteration without pruning", "exact/mono2.mmf", ()),
        ("HERest with the usual beams", "pruned/mono2.mmf", ()),
        ("HERest with shared parameters", "shared/shared.mmf", ("f", "th")),  # HTK errs on the ~m that these share
        ("HERest on tied triphones", "tied/tied.mmf", ()),
    ],
)
def test_herest(replay, reference, heading, mmf, but):
    ours, theirs = replay(heading) / "herest" / mmf, reference / "herest" / mmf
    assert_same_models(read_mmf(ours), read_mmf(theirs), but)
    for words in "prob per frame", "total frames seen":
        found, wanted = (numbers_after(words, path.with_name("log")) for path in (ours, theirs))
        if but and len(wanted) > 1:  # the thirteenth file, which HTK scores as we do once the ~m is copied out
            del found[12], wanted[12]
        np.testing.assert_allclose(found, wanted, rtol=1e-4)
    found, wanted = (
        {name: numbers for _, name, *numbers in map(str.split, path.with_name("stats").read_text().splitlines())}
        for path in (ours, theirs)
    )
    assert found.keys() == wanted.keys()
    for name, (examples, *frames) in wanted.items():
        assert found[name][0] == examples
        if not but:  # else HTK's path through that file moves a few frames
            np.testing.assert_allclose(np.array(found[name][1:], float), np.array(frames, float), 1e-3, 1e-3)


def test_hcompv(replay, reference, same_models):
    folder = replay("HCompV")
    same_models(folder, "hcompv/out/proto1")
    ours, theirs = ((root / "hcompv/out/vFloors").read_text().split() for root in (folder, reference))
    assert ours[:4] == theirs[:4]
    np.testing.assert_allclose(np.array(ours[4:], float), np.array(theirs[4:], float), rtol=1e-3)


@pytest.mark.parametrize(
    ("heading", "size"), [("HInit and HRest, 1 Gaussian a state", 1), ("HInit and HRest, 2 Gaussians a state", 2)]
)
def test_hinit_and_hrest(replay, reference, same_models, heading, size):
    folder = replay(heading)
    for step, words in (f"hinit/init{size}", "Average LogP"), (f"hinit/rest{size}", r"LogProb at iter \d+"):
        np.testing.assert_allclose(*(numbers_after(words, root / step / "log") for root in (folder, reference)), 1e-4)
        same_models(folder, f"{step}/seven")
