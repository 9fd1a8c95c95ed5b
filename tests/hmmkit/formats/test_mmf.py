import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from hmmkit.errors import HmmkitError
from hmmkit.formats import (
    read_mmf,
    read_mmf_files,
    read_model_list,
    write_mmf,
    write_mmf_files,
    write_model_list,
    write_variance_floor,
)
from hmmkit.formats.mmf_tokens import Scanner
from hmmkit.models import Mixtures, ModelSet, Transitions, left_to_right

PLAIN = """~o
<STREAMINFO> 1 2
<VECSIZE> 2<NULLD><MFCC_D_0><DIAGC>
~h "a"
<BEGINHMM>
<NUMSTATES> 3
<STATE> 2
<MEAN> 2
 1.000000e+00 -2.500000e+00
<VARIANCE> 2
 1.000000e+00 1.000000e+00
<GCONST> 3.675754e+00
<TRANSP> 3
 0.000000e+00 1.000000e+00 0.000000e+00
 0.000000e+00 6.000000e-01 4.000000e-01
 0.000000e+00 0.000000e+00 0.000000e+00
<ENDHMM>
"""
GAUSSIAN, MATRIX = "<Mean> 2 1 -2.5 <Variance> 2 1 1.", "<TransP> 3 0 1 0 0 .6 .4 0 0 0"


def hmm(state=GAUSSIAN, matrix=MATRIX):
    return f"<BeginHMM><NumStates> 3 <State> 2 {state} {matrix}<EndHMM>"


def save(path, text):
    path.write_bytes(text.encode())
    return path


def random_models(rng, names):
    """Every pool is shared at random, and some of its entries are named or unused."""
    sizes, count = rng.integers(1, 4, 6), len(names)
    mixtures = Mixtures(
        rng.normal(0, 100, (7, 3)),
        np.exp(rng.normal(0, 5, (5, 3))),
        rng.integers(7, size=9),
        rng.integers(5, size=9),
        np.r_[0, sizes.cumsum()],
        rng.integers(9, size=sizes.sum()),
        np.concatenate([rng.dirichlet(np.ones(size)) for size in sizes]),
    )
    transitions = Transitions.of(left_to_right(size, rng.random(), rng.random()) for size in (1, 2, 3, 3))
    transition_of = rng.integers(4, size=count)
    offsets = np.r_[0, (transitions.sizes[transition_of] - 2).cumsum()]
    pools = ("mean", "variance", "gaussian", "state", "transition")
    macros = {pool: {names[0]: 0, f"{pool}_2": 1} for pool in pools}
    states, indices = rng.integers(6, size=offsets[-1]), {name: index for index, name in enumerate(names)}
    return ModelSet(mixtures, transitions, offsets, states, transition_of, indices, macros, rng.random(3), "PLP_E")


def values(models):
    states = [part for state in models.states for part in models.mixtures[state]]
    return np.concatenate([*states, *map(models.matrix_of, models.names), models.variance_floor], axis=None)


def sharing(models):
    """For each use of each pool, the first use of the same entry."""
    mixtures = models.mixtures
    gaussians = np.concatenate([mixtures.gaussian_of[mixtures.state_of == state] for state in models.states])
    vectors = mixtures.mean_of[gaussians], mixtures.variance_of[gaussians]
    pools = [uses.tolist() for uses in (models.states, models.transition_of, gaussians, *vectors)]
    return [[uses.index(entry) for entry in uses] for uses in pools]


@pytest.mark.parametrize("binary", [False, True])
def test_round_trips_keep_values_sharing_and_names(tmp_path, rng, random_names, binary):
    for _ in range(25):
        models = random_models(rng, random_names(5))
        write_mmf(tmp_path / "m", models, binary=binary)
        found = read_mmf(tmp_path / "m")
        assert (found.units, found.feature_kind) == (models.units, "PLP_E")
        np.testing.assert_allclose(values(found), values(models), rtol=7e-7)
        assert sharing(found) == sharing(models)
        assert all(set(named) <= set(found.macros[pool]) for pool, named in models.macros.items())


@pytest.mark.parametrize("binary", [False, True])
def test_ten_rounds_do_not_drift(tmp_path, rng, binary):
    models, contents = random_models(rng, list("abcdefgh")), set()
    for _ in range(10):
        write_mmf(tmp_path / "m", models, binary=binary)
        contents.add((tmp_path / "m").read_bytes())
        models = read_mmf(tmp_path / "m")
    assert len(contents) == 1


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", " \r\n\r\n"),
        PLAIN.replace("3.675754e+00", "99"),
        f"~o<VecSize> 2<MFCC_0_D_K><DiagC>~h a {hmm()}",
        f"~o <HmmSetId> set <mfcc_0_d> ~H 'a'{hmm()}",
        hmm().replace("<NumStates>", "<VecSize> 2 <MFCC_0_D> <NumStates>"),
        "~o <MFCC_0_D>" + hmm(f"<NumMixes> 1 <SWeights> 1 1.0 <Stream> 1 <Mixture> 1 1.0 {GAUSSIAN}"),
        "~o <MFCC_0_D>" + hmm(f"<NumMixes> 999999999 <Mixture> 2 1 {GAUSSIAN}"),
        "~o <MFCC_0_D>" + hmm(matrix=MATRIX[:-1] + "1"),
    ],
)
def test_hand_made_files_come_out_in_htks_layout(tmp_path, text):
    write_mmf(tmp_path / "out", read_mmf(save(tmp_path / "a", text)))
    assert (tmp_path / "out").read_text() == PLAIN


@pytest.mark.parametrize("order", [1, -1])
def test_macros_go_back_to_their_files(tmp_path, order):
    macros = save(tmp_path / "macros", f"~o <VecSize> 2 ~v varFloor1 <Variance> 2 .5 0 ~t T {MATRIX}")
    hmmdefs = save(tmp_path / "hmmdefs", f"~h a {hmm(matrix='~t T ')} ~h b {hmm(matrix='~t T ')}")
    models, origins = read_mmf_files(*[macros, hmmdefs][::order])
    assert models.variance_floor.tolist() == [0.5, 0]
    write_mmf_files(origins, replace(models, states=[0, 0]))
    assert re.findall("~.*", macros.read_text()) == ["~o", '~v "varFloor1"', '~t "T"']
    state, matrix = '~s "state_0"', '~t "T"'
    assert re.findall("~.*", hmmdefs.read_text()) == [
        "~o",
        state,
        '~h "a"',
        state,
        matrix,
        '~h "b"',
        state,
        matrix,
    ]


def test_the_floor_can_be_used_as_a_variance(tmp_path):
    write_variance_floor(tmp_path / "floor", [0.5, 2])
    models = read_mmf(tmp_path / "floor", save(tmp_path / "a", hmm("<Mean> 2 0 0 ~v varFloor1")))
    assert models.mixtures[0][2].tolist() == [models.variance_floor.tolist()] == [[0.5, 2]]


def test_a_list_chooses_orders_and_ties_the_models(tmp_path):
    path = save(tmp_path / "m", "".join(f"~h {name} {hmm()}" for name in ("a", "unlisted", "bee")))
    models = read_mmf(path, model_list=save(tmp_path / "list", "x bee\r\n\r\na\nbee\na\n"))
    assert (models.units, models.physical_names, len(models.mixtures)) == (("bee", "x", "a"), ("a", "bee"), 2)
    write_model_list(tmp_path / "list", models)
    assert (tmp_path / "list").read_text() == "bee\nx bee\na\n"
    faults = {
        "be": r'list: no file defines the model "be" \(closest: "bee"\)',
        "a\na bee": 'list:2: "a" is already listed',
        "a b c": "list:1: found 3 words",
        "a bee\nbee a": "itself tied",
        "\n": "list:1: .* empty",
    }
    for text, message in faults.items():
        with pytest.raises(HmmkitError, match=message):
            read_mmf(path, model_list=save(tmp_path / "list", text))


def test_model_lists_hold_any_name(tmp_path, random_names):
    physical_of = dict(zip(random_names(300), random_names(300), strict=False))
    write_model_list(tmp_path / "list", physical_of)
    assert read_model_list(tmp_path / "list") == physical_of


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("6.000000e-01", "0.61", '13: model "a": transition row 2 sums to 1.01, not 1'),
        ("<MEAN>", "<NUMMIXES> 2 <MIXTURE> 1 0.5 <MEAN>", '8: model "a": the mixture weights sum to 0.5'),
        ("<MEAN>", "<MIXTURE> 2 1 <MEAN>", "8: .*<MIXTURE> 2 is outside the range 1 to 1"),
        ("<TRANSP>", "<MIXTURE> 1 1 <TRANSP>", "13: .*<MIXTURE> 1 comes twice"),
        ("-2.500000e+00", "-2,5", '9: <MEAN> holds "-2,5"'),
        ("-2.500000e+00", "", "8: <MEAN> needs 2 numbers, but has 1"),
        ("-2.500000e+00", "nan", "8: number 2 of this mean is nan"),
        ("1.000000e+00 1.000000e+00", "1 0", "10: number 2 of this variance is 0"),
        ("<MEAN> 2", "<MEAN> 3", "8: <MEAN> gives the size 3, but 2"),
        ("<NUMSTATES> 3", "<NUMSTATES> 4", "13: found <TRANSP> where <STATE> is needed"),
        ("<ENDHMM>", f"<ENDHMM>\n~h a {hmm()}", '18: model "a" is already defined, at .*m:4'),
        ("<ENDHMM>", f"<ENDHMM>\n~h b {hmm('~s gone')}", '18: ~s "gone" is used, but no file defines it'),
        ("<ENDHMM>", "<ENDHMM> ~o <PLP>", "17: the kind is PLP here, but was MFCC_0_D"),
        ("<STREAMINFO> 1 2", "<STREAMINFO> 2 1 1", "2: .*multiple streams are not supported"),
        ("<MFCC_D_0>", "<DISCRETE>", "3: .*discrete systems are not supported"),
        ("<DIAGC>", "<FULLC>", "3: .*full covariances are not supported"),
        ("<VARIANCE>", "<InvCovar>", "10: .*full covariances are not supported"),
        ("<MEAN>", "<NUMMIXES> 4 <TMIX>", "8: .*tied-mixture systems are not supported"),
        ("~h", '~j "x"', "4: .*transforms are not supported"),
    ],
)
def test_faults_name_the_file_the_line_and_the_cause(tmp_path, old, new, message):
    with pytest.raises(HmmkitError, match=f"m:{message}"):
        read_mmf(save(tmp_path / "m", PLAIN.replace(old, new)))


@pytest.mark.parametrize(
    ("change", "found"), [({"means": [[1e60, 0]]}, "1e.60"), ({"variances": [[1e-60, 1]]}, "1e-60")]
)
def test_values_beyond_float32_leave_the_old_file(tmp_path, change, found):
    models = read_mmf(save(tmp_path / "m", PLAIN))
    with pytest.raises(HmmkitError, match=f"m: .*{found}"):
        write_mmf(tmp_path / "m", replace(models, mixtures=replace(models.mixtures.astype(float), **change)))
    assert (tmp_path / "m").read_text() == PLAIN


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("binary", [False, True])
def test_cut_and_damaged_files_give_a_place(tmp_path, rng, damaged, binary):
    path = tmp_path / "m"
    write_mmf(path, random_models(rng, ["a"]), binary=binary)
    good, place = path.read_bytes(), r"m(:\d+|: offset \d+): .+\Z"
    for size in range(0, len(good) - 1, 3):
        path.write_bytes(good[:size])
        with pytest.raises(HmmkitError, match=place):
            read_mmf(path)
    messages = []
    for bad in damaged(good, 800):
        path.write_bytes(bad)
        try:
            read_mmf(path)
        except HmmkitError as error:
            messages.append(str(error))
    assert len(messages) > 400
    assert [message for message in messages if not re.search(place, message)] == []


def test_numba_stays_out():
    code = "import sys; from hmmkit.formats import *; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_htks_models_are_rewritten_but_for_the_last_digit_of_gconst(data, tmp_path):
    paths = [
        *data.glob("htk-*/**/*.mmf"),
        *data.glob("htk-*/hinit/*/seven"),
        *data.glob("htk-*/*/out/proto1"),
    ]
    assert len(paths) == 19
    for path in paths:
        theirs = path.read_bytes()
        binary = theirs.startswith(b"~o\n:")
        models, origins = read_mmf_files(path)
        write_mmf_files({tmp_path / "m": origins[path]}, models, binary=binary)
        gconst = re.compile(rb"(?s):\x18(....)(?=[:~])" if binary else rb"<GCONST> (\S+)")
        ours, theirs = gconst.split((tmp_path / "m").read_bytes()), gconst.split(theirs)
        assert ours[::2] == theirs[::2], path
        number = (lambda raw: np.frombuffer(raw, ">f4")[0]) if binary else float
        np.testing.assert_allclose([*map(number, ours[1::2])], [*map(number, theirs[1::2])], rtol=1e-6)


def test_htks_text_and_binary_agree_and_its_small_files_are_rewritten(data, tmp_path):
    folder = data / "htk-reference"
    text, binary = (read_mmf(folder / f"models/shared{form}.mmf") for form in ("", ".bin"))
    np.testing.assert_allclose(values(text), values(binary), rtol=1e-6)
    assert sharing(text) == sharing(binary)
    assert text.states_of("sp")[0] == text.states_of("sil")[1] == text.macros["state"]["pause"]
    tied_list, floors = folder / "models/tied.list", folder / "hcompv/out/vFloors"
    write_model_list(tmp_path / "list", read_mmf(folder / "models/tied.mmf", model_list=tied_list))
    assert (tmp_path / "list").read_bytes() == tied_list.read_bytes()
    write_variance_floor(tmp_path / "floor", read_mmf(folder / "hinit/proto2", floors).variance_floor)
    assert (tmp_path / "floor").read_bytes() == floors.read_bytes()


@pytest.mark.parametrize("binary", [False, True])
def test_the_quick_reader_agrees_with_the_careful_one_on_whole_and_damaged_files(rng, tmp_path, monkeypatch, binary):
    means = rng.normal(size=(2, 3, 2))
    mixtures = Mixtures.unshared(rng.dirichlet(np.ones(3), 2), means, np.exp(means))
    write_mmf(path := tmp_path / "mmf", ModelSet.unshared({"a": left_to_right(2)}, mixtures), binary=binary)
    whole = path.read_bytes()

    def outcome():
        try:
            return [array.tobytes() for array in vars(read_mmf(path).mixtures).values()]
        except HmmkitError as error:
            return re.sub(r"offset \d+", "", str(error))

    for place in range(len(whole) + 1):
        path.write_bytes(whole[:place] + bytes([rng.choice(list(b"-09 e\n\x03\xff"))]) + whole[place + 1 :])
        quick = outcome()
        with monkeypatch.context() as careful:
            careful.setattr(Scanner, "plain_gaussians", lambda *_: [])
            assert outcome() == quick
