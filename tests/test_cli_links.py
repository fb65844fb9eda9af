"""The command with links, counts and bins."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import expit

import gaugekit as gk
from brute import close
from gaugekit.cli.commands import gaugekit
from gaugekit.cli.compare import _conclusion
from gaugekit_hierarchical import additive

SPACE = gk.SequenceSpace(gk.DNA, 6)


def run(line, code=0):
    result = CliRunner().invoke(gaugekit, line.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


@pytest.fixture
def table(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    codes = SPACE.sample(1500, rng=rng)
    u = additive(SPACE).predict(rng.normal(size=25), codes)
    return pd.DataFrame({"x": SPACE.decode(codes)}), (u - u.mean()) / u.std()


def test_the_hint_leads_to_a_model_that_predicts_both_scales(table, rng):
    frame, u = table
    frame.assign(y=expit(3 * u) + 0.03 * rng.normal(size=len(u))).to_csv("a.csv", index=False)
    assert "--link monotone" in run("fit a.csv -o linear.csv")
    assert "--link" not in run(
        "fit a.csv --link monotone -o m.npz -o m.csv --uncertainty --report r.html"
    )
    assert "Measured against the latent trait" in Path("r.html").read_text(encoding="utf-8")
    run("fix m.npz --gauge wild-type --wild-type AAAAAA -o w.npz")
    run("predict w.npz a.csv -o p.csv")
    found = pd.read_csv("p.csv")
    assert list(found)[-4:] == ["prediction", "difference", "latent", "latent_difference"]
    assert np.abs(found.prediction - expit(3 * u)).mean() < 0.01
    assert np.corrcoef(found.latent, u)[0, 1] > 0.995
    said = run("compare a.csv -o c.csv --report c.html")
    assert "beside the link it adds" in said
    assert pd.read_csv("c.csv").query("link == 'monotone'").gain.max() < 0.002
    assert "Held-out R² by order" in Path("c.html").read_text(encoding="utf-8")


def test_a_link_that_predicts_worse_does_not_inflate_a_gain():
    columns = ["model", "order", "r_squared", "gain", "gain_error"]
    rows = [("patterns", 1, 0.7, None, None), ("patterns", 1, 0.4, None, None)]
    rows += [("patterns", 2, 0.98, 0.28, 0.06), ("patterns", 2, 0.96, 0.56, 0.1)]
    assert "with no link it adds 0.280" in _conclusion(
        pd.DataFrame(rows, columns=columns), False, 2
    )


def test_counts_in_bins_are_read_as_such(table, rng):
    frame, u = table
    P = np.exp(np.outer(u + 1.5, np.arange(4)) - np.arange(4) ** 2 / 2)
    counts = pd.DataFrame(rng.multinomial(5, P / P.sum(axis=1, keepdims=True)))
    frame.join(counts.add_prefix("ct_").iloc[:, ::-1]).to_csv("a.csv", index=False)
    frame.join(counts.add_prefix("reads")).to_csv("b.csv", index=False)
    assert "bits a read" in run("fit a.csv --model additive -o a.npz --report r.html")
    assert "--loss bins" in run("fit b.csv", 1)
    run("fit b.csv --loss bins --model additive -o b.npz")
    close(gk.load("a.npz").theta, gk.load("b.npz").theta)
    run("predict a.npz a.csv -o p.csv")
    found = pd.read_csv("p.csv")
    close(found.filter(like="prediction_").sum(axis=1), np.ones(len(u)))
    assert np.corrcoef(found.latent, u)[0, 1] > 0.99
    assert "order 1" in run("compare a.csv --orders 1")


def test_successes_out_of_trials(table, rng):
    frame, u = table
    frame = frame.assign(n=rng.integers(0, 30, len(u)))
    frame.assign(wins=rng.binomial(frame.n, expit(u))).to_csv("a.csv", index=False)
    assert "log-odds" in run("fit a.csv --trials-column n --model additive -o a.npz")
    assert np.abs(gk.load("a.npz").predict(frame.x) - u).mean() < 0.1
    assert "give a count of 0 or more and at most" in run("fit a.csv --trials-column wins", 1)
    assert "--link is 'sigmoid', but the loss" in run(
        "fit a.csv --trials-column n --link sigmoid", 1
    )
    assert "give one of sigmoid, monotone" in run("fit a.csv --link cubic", 2)
