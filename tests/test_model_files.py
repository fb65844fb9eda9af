"""Other tools' models, our table, and converters."""

import json
import pickle
import struct

import gaugefixer
import numpy as np
import openpyxl
import pandas as pd
import pytest

import brute
import gaugekit as gk
from brute import SPACE, close
from gaugekit import io
from gaugekit_allorder import Equitable, Euclidean, Parametric
from gaugekit_hierarchical import Empirical, Hierarchical, WildType, ZeroSum, additive, pairwise

CODES = SPACE.enumerate()
SMALL = gk.SequenceSpace("-AC", 4)


@pytest.mark.parametrize("name", ["t.csv", "t.tsv.gz", "t.xlsx", "t.parquet"])
@pytest.mark.parametrize("kind", ["all-order", "additive", "neighbor", "irregular"])
def test_our_table_round_trips(tmp_path, name, kind, rng):
    model = brute.random_model(brute.EMBEDDINGS[kind], rng, *[2] * (kind == "neighbor"))
    io.write_table(model, tmp_path / name)
    again = io.read_model(tmp_path / name)
    assert (again.space, again.embedding.hierarchy) == (SPACE, model.embedding.hierarchy)
    close(again.predict(CODES), model.predict(CODES), 1e-14)


@pytest.mark.parametrize(("make", "positions"), [(pairwise, [9, 2, 5]), (additive, [2, 5, 9])])
def test_a_table_may_be_sorted_in_a_spreadsheet(tmp_path, make, positions, rng):
    space = gk.SequenceSpace("NA", positions=positions)
    model, sequences = brute.random_model(make(space), rng), space.decode(space.enumerate())
    model.to_frame().sort_values("value").to_csv(tmp_path / "t.csv", sep=";", decimal=",")
    close(io.read_model(tmp_path / "t.csv").predict(sequences), model.predict(sequences))


def test_names_stay_text_in_spreadsheets(tmp_path, rng):
    space = gk.SequenceSpace(["=1+1", "@x", "-", "'=2"], positions=["=HYPERLINK(1)", -3])
    model = brute.random_model(pairwise(space), rng)
    for name in ("t.csv", "t.xlsx"):
        io.write_table(model, tmp_path / name)
        assert io.read_model(tmp_path / name).space == space
    assert ",=" not in (tmp_path / "t.csv").read_text()
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert not any(cell.data_type == "f" for row in sheet.iter_rows() for cell in row)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda lines: lines[:-1], r"1 of 46 parameters are missing.*\{7: 'Z', 54: 'A'\}"),
        (lambda lines: [*lines, lines[3]], "row 48 repeats the pattern of row 4"),
        (lambda lines: [*lines, "2,7,Z,,,1"], "row 48 does not have as many"),
        (lambda lines: [*lines, "2,7,Z,7,Z,1"], "row 48 has one position twice"),
        (lambda lines: [*lines[:-1], "2,7,Z,54,A,"], "row 47 has no finite number"),
    ],
)
def test_a_damaged_table_is_refused(tmp_path, edit, message, rng):
    text = brute.random_model(pairwise(SPACE), rng).to_frame().to_csv(index=False)
    (tmp_path / "t.csv").write_text("\n".join(edit(text.splitlines())))
    with pytest.raises(gk.InvalidInputError, match=message):
        io.read_model(tmp_path / "t.csv")


def plmc(model):
    length, q, theta = 4, 3, model.theta.astype("<f4")
    h, J = theta[1:13].tobytes(), theta[13:].tobytes()
    header = struct.pack("<5i5f", length, q, 2, 1, 9, *[1] * 5) + b"-AC" + bytes(12) + b"ACCA"
    return header + np.arange(20, 24, dtype="<i4").tobytes() + bytes(len(h)) + h + bytes(len(J)) + J


def dca(model, states="-AC"):
    lines = []
    for i, value in enumerate(model.theta[1:], 1):
        pattern = model.embedding.pattern(i)
        own = [states["-AC".index(c)] for c in pattern.values()]
        lines.append(" ".join(map(str, ["hJ"[len(pattern) - 1], *pattern, *own, value])))
    return "\n".join(lines[::-1]).encode()


def plmc_64(model):
    h, J = model.theta[1:13].tobytes(), model.theta[13:].tobytes()
    header = struct.pack("<5i5d", 4, 3, 2, 1, 9, *[1] * 5) + b"-AC" + bytes(24) + b"ACCA"
    return header + np.arange(20, 24, dtype="<i4").tobytes() + bytes(len(h)) + h + bytes(len(J)) + J


def plmc_1(model):
    theta = model.theta.astype("<f4")
    head = struct.pack("<2i4s4i", 4, 3, b"ACCA", 1, 2, 3, 4) + bytes(48) + theta[1:13].tobytes()
    return head + b"".join(bytes(8 + 36) + J.tobytes() for J in theta[13:].reshape(6, 9))


@pytest.mark.parametrize(
    "write",
    [
        plmc,
        plmc_64,
        plmc_1,
        dca,
        lambda m: dca(m, "012"),
        lambda m: b"# x\r\n\r\n" + dca(m).lower(),
    ],
)
def test_potts_files(tmp_path, write, rng):
    model, sequences = brute.random_model(pairwise(SMALL), rng), SMALL.decode(SMALL.enumerate())
    (tmp_path / "m.txt").write_bytes(write(model))
    close(
        io.read_model(tmp_path / "m.txt", alphabet="-AC").predict(sequences),
        model.predict(sequences) - model.theta[0],
        1e-6,
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (struct.pack("<5i5f", 30_000, 21, 1, 0, 0, *[0] * 5), "claims 30,000 sites"),
        (b"h 0 A 1\nh 99999999 A 1", "line 2.*far beyond"),
        (b"J 0 1 A C 1\nJ 1 0 C A 2", "line 1.*differs"),
        (b"J 0 1 A C 1\n\nJ 0 1 A", "line 3"),
        (b"J 0 1 A C 1\nJ 0 1 A A 1 2 3", "line 2 has too many"),
    ],
)
def test_bad_potts_files(tmp_path, content, message):
    (tmp_path / "m.txt").write_bytes(content)
    with pytest.raises(gk.InvalidInputError, match=message):
        io.read_model(tmp_path / "m.txt")


@pytest.mark.parametrize("name", ["m.params", "m.txt", "m.npz", "m.csv"])
def test_damaged_files_give_only_our_errors(tmp_path, name, rng):
    model, path = (
        brute.random_model(pairwise(SMALL), rng).fix(Hierarchical(SMALL.region({}))),
        tmp_path / name,
    )
    if name in ("m.npz", "m.csv"):
        (gk.save if name == "m.npz" else io.write_table)(model, path)
    whole, refused = (
        {"m.params": plmc, "m.txt": dca}.get(name, lambda _: path.read_bytes())(model),
        0,
    )
    for trial in range(400):
        content = bytearray(whole)
        at = rng.integers(min(len(whole), rng.choice([80, 10**6])))
        size = [1, 4, 0, 10**6][trial % 4]
        noise = (
            rng.bytes(3) if trial % 8 < 4 else bytes(rng.choice(list(b"019 \n,-.eJh"), 3).tolist())
        )
        content[at : at + size] = noise[: size or 3] * (size < 9)
        path.write_bytes(content)
        try:
            again = io.read_model(path)
        except gk.GaugekitError as error:
            refused += str(error).startswith(str(path))
        else:
            assert name != "m.npz" or np.array_equal(again.theta, model.theta)
            assert np.isfinite(again.theta).all()
    assert refused > 100


@pytest.mark.parametrize(("name", "score"), [("q21", 79.45405), ("q20", 80.79381)])
def test_plmc_scores_are_unchanged_by_every_gauge(reference, name, score, rng):
    model, target = (
        io.read_model(reference / f"formats/plmc_dhfr_20_39.{name}.params"),
        "MPWNLPADLAWFKRNTLNKP",
    )
    p = brute.random_p(model.space, rng, zeros=True)
    gauges = [
        ZeroSum(),
        WildType(target),
        Hierarchical(p),
        Euclidean(),
        Equitable(p),
        Parametric(3),
    ]
    for gauge in [*gauges, Empirical(model.space.sample(99, rng=0)), gk.PinnedGauge()]:
        np.testing.assert_allclose(model.fix(gauge).predict([target]), score, atol=1e-5)


def test_real_tables(reference):
    path = reference / "formats/logomaker_crp_energy_matrix.txt"
    matrix = pd.read_csv(path, sep="\t", comment="#", index_col=0)
    close(io.to_attributions(io.read_model(path)), matrix.to_numpy(), 1e-15)
    published = io.read_model(reference / "gb1_published_pairwise.csv")
    close(published.fix(ZeroSum()).coefficient({41: "G"}), 1.90, 0.002)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (gaugefixer.AllOrderModel, {}),
        (gaugefixer.PairwiseModel, {}),
        (gaugefixer.KadjacentModel, {"K": 3}),
    ],
)
def test_against_gaugefixer_itself(make, options, rng):
    peer = make(alphabet_list=[list("AC"), list("AGT"), list("CT"), list("ACGT")], **options)
    peer.set_params(pd.Series(rng.normal(size=len(peer.features)), peer.features))
    model = io.from_gaugefixer(peer.theta)
    p = brute.random_p(model.space, rng)
    ours, theirs = (
        io.to_gaugefixer(model.fix(Hierarchical(p))),
        peer.get_fixed_params(gauge="hierarchical", pi_lc=p),
    )
    close([ours[[label]].item() for label in theirs.index], theirs)
    peer.set_params(ours)
    close(peer.theta, theirs)
    if make is gaugefixer.AllOrderModel:
        close(
            io.from_gaugefixer(peer.get_fixed_params(lda=2.5, pi_lc=p)).theta,
            model.fix(Parametric(2.5, p)).theta,
        )


def test_gaugefixer_and_mavenn_round_trips(embedding, rng):
    batch = brute.random_model(embedding, rng, 2)
    if embedding.n_features > 1:
        close(io.from_gaugefixer(io.to_gaugefixer(batch)).predict(CODES), batch.predict(CODES))
    low, sequences = gk.Model(embedding, batch.theta[:, 0]).truncate(2), SPACE.decode(CODES)
    theta = io.to_mavenn(low)
    assert theta["alphabet"][-1] == "*"
    assert np.isnan(theta["theta_lclc"][1, :, 0]).all()
    with pytest.warns(UserWarning, match="a scale and a sign"):
        close(io.from_mavenn(theta).predict(sequences), low.predict(sequences))


@pytest.mark.parametrize("gauge", ["none", "uniform", "empirical", "consensus"])
def test_mavenns_own_model(reference, gauge):
    sample = np.load(reference / "formats/mavenn/mpsa_ge_pairwise.npz")
    theta = {name: sample[f"{gauge}_{name}"] for name in ("theta_0", "theta_lc", "theta_lclc")}
    theta["alphabet"], x, phi = sample["alphabet"], sample["x"].tolist(), sample["phi"]
    close(io.from_mavenn(theta, dict(zip(x[:3], phi, strict=False))).predict(x), phi, 1e-4)
    with pytest.raises(gk.InvalidInputError, match="no linear function"):
        io.from_mavenn(theta, dict(zip(x, phi[::-1], strict=True)))


@pytest.mark.parametrize("folder", ["dca", "plmc"])
def test_each_tools_own_scores(reference, folder):
    folder = reference / "formats" / folder
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        model = io.read_model(folder / name)
        assert "".join(model.space.alphabets[0]) == expected.get("tokens", expected.get("alphabet"))
        assert list(model.space.positions) == expected.get("pos", list(range(model.space.length)))
        close(
            model.predict(expected["seqs"]),
            expected.get("H") or np.negative(expected["energy"]),
            1e-5,
        )


@pytest.mark.parametrize(
    ("q", "letters"), [(2, "01"), (5, "-ACGU"), (21, "-" + gk.PROTEIN), (4, "0123")]
)
def test_numbered_states_are_as_many_as_the_file_has(tmp_path, q, letters):
    (tmp_path / "m.txt").write_text("".join(f"h {i} {a} {a}\n" for i in (0, 1) for a in range(q)))
    assert io.read_model(tmp_path / "m.txt").space == gk.SequenceSpace(letters, 2)
    with pytest.raises(gk.InvalidInputError, match=f"it has {q} states"):
        io.read_model(tmp_path / "m.txt", alphabet="ABC")


COUNTS = np.array([[6, 1, 2, 1], [1, 3, 3, 3]])


@pytest.mark.parametrize(
    ("text", "probabilities", "background"),
    [
        (">M1 x\nA [ 6 1 ]\nC [ 1 3 ]\nG [ 2 3 ]\nT [ 1 3 ]\n", COUNTS / 10, 0.25),
        (
            ">M1 x\nA [ 3 1 ]\nC [ 0 1 ]\nG [ 0 1 ]\nT [ 0 0 ]\n",
            np.array([[13, 1, 1, 1], [5, 5, 5, 1]]) / 16,
            0.25,
        ),
        (
            "MEME version 5\n\nALPHABET= ACGU\n\nMOTIF x\nletter-probability matrix: w= 1\n"
            "0.123 0.377 0.25 0.25\n",
            [[0.123, 0.377, 0.25, 0.25]],
            0.25,
        ),
        (
            "MEME version 4\nALPHABET= ACGT\nBackground letter frequencies\n"
            "A 0.3 C 0.2 G 0.2 T 0.3\nMOTIF x\n\n"
            "letter-probability matrix: alength= 4 w= 2 nsites= 10 E= 0\n"
            " 0.6\t0.1\t0.2\t0.1\n 0.1 0.3 0.3 0.3\nURL x\n",
            COUNTS / 10,
            [0.3, 0.2, 0.2, 0.3],
        ),
    ],
)
def test_motifs_are_log_odds(tmp_path, text, probabilities, background):
    (tmp_path / "m.txt").write_text(text)
    close(
        io.to_attributions(io.read_model(tmp_path / "m.txt")),
        np.log2(np.divide(probabilities, background)),
        1e-7,
    )
    (tmp_path / "m.txt").write_text(text + "\n" + text[text.find("MOTIF") * ("MOTIF" in text) :])
    with pytest.raises(gk.InvalidInputError, match="2 motifs"):
        io.read_model(tmp_path / "m.txt")


@pytest.mark.parametrize(
    ("text", "positions"),
    [
        ("site,A,D,V\n4,1,2,3\n9,4,,6\n", (4, 9)),
        ("position,wt,Ala,Asp,Val\n4,M,1,2,3\n9,D,4,NA,6\n", (4, 9)),
        (",4,9\nA,1,4\nD,2,\nV,3,6\n", (4, 9)),
        ("aa,M4,D9\nA,1,4\nD,2,\nV,3,6\n", (4, 9)),
        (",M,D\nA,1,4\nD,2,\nV,3,6\n", (0, 1)),
        (",A,D,V\nM,1,2,3\nD,4,,6\n", (0, 1)),
    ],
)
def test_a_matrix_either_way_round(tmp_path, text, positions):
    (tmp_path / "m.csv").write_text(text)
    model = io.read_model(tmp_path / "m.csv")
    assert model.space == gk.SequenceSpace.per_site(["ADV", "AV"], positions)
    close(model.theta, [0, 1, 2, 3, 4, 6])
    with pytest.raises(gk.InvalidInputError, match="it is a matrix"):
        io.read_measurements(tmp_path / "m.csv")


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (b'{\n "genotypes": ["00"]}', "JSON"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 5\n", "a Git LFS pointer"),
        (b"1e-1\t0.2\n0.3\t-0.4\n# 0 1\n0.1\t0.2\t0\n", "CCMpred"),
        (b"ARMA_MAT_BIN_FN008\n21 4\n\0\0", "an Armadillo matrix"),
        (pickle.dumps({"a": 1}), "a Python pickle"),
        (b"<!DOCTYPE html>\n<html>", "a web page"),
    ],
)
@pytest.mark.parametrize("name", ["m.csv", "m.bin"])
def test_other_formats_are_refused_as_what_they_are(tmp_path, content, what, name):
    (tmp_path / name).write_bytes(content)
    for read in (io.read_model, io.read_measurements, io.read_alignment):
        with pytest.raises(gk.InvalidInputError, match=f"it is {what}"):
            read(tmp_path / name)


@pytest.mark.parametrize("length", [3, 4])
def test_potts_arrays(length, rng):
    space = gk.SequenceSpace("-AC", length)
    model, codes, at = (
        brute.random_model(pairwise(space), rng),
        space.sample(1, rng=0)[0],
        np.arange(length),
    )
    h, J, constant = io.to_potts(model)
    score = constant + h[at, codes].sum() + J[at[:, None], at, codes[:, None], codes].sum() / 2
    close(model.predict(codes[None]), [score])
    for layout in (
        J,
        J.transpose(0, 2, 1, 3),
        J * np.triu(np.ones((length,) * 2))[..., None, None],
    ):
        close(io.from_potts(h, layout, "-AC", constant).theta, model.theta)
    with pytest.raises(gk.InvalidInputError, match="symmetric"):
        io.from_potts(h, rng.normal(size=J.shape), space)


def test_attributions(rng):
    array = rng.normal(size=(2, 3, 5, 4)).astype(np.float32)
    fixed = io.to_attributions(io.from_attributions(array, gk.DNA).fix(ZeroSum()), array.shape)
    assert fixed.dtype == np.float32
    close(fixed, array - array.mean(axis=-1, keepdims=True), 1e-6)
    with pytest.raises(gk.IncompatibleEmbeddingError, match="truncate"):
        io.to_attributions(brute.random_model(pairwise(SMALL), rng))
