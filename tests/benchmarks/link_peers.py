"""Fit one peer, in the environment that has it, and print its seconds and its test predictions."""

import json
import sys
import time

import pandas as pd

NO_DIGITS = str.maketrans("01", "AC")  # which it would read as part of a position


def dms_variants(train, test, example):
    from binarymap import BinaryMap
    from dms_variants.globalepistasis import MonotonicSplineEpistasisGaussianLikelihood

    letters = sorted(set("".join([*train.x, *test.x]).translate(NO_DIGITS)))

    def variants(table):
        sequences = table.x.str.translate(NO_DIGITS)
        changes = [
            " ".join(
                f"{a}{i}{b}" for i, (a, b) in enumerate(zip(wild, x, strict=True), 1) if a != b
            )
            for x in sequences
        ]
        return pd.DataFrame({"aa_substitutions": changes, "func_score": table.y.to_numpy()})

    start = time.perf_counter()
    wild = pd.DataFrame(map(list, train.x[:5000].str.translate(NO_DIGITS))).mode().iloc[0]
    model = MonotonicSplineEpistasisGaussianLikelihood(
        BinaryMap(variants(train), func_score_var_col=None, alphabet=letters)
    )
    model.fit()
    seconds = time.perf_counter() - start
    found = model.add_phenotypes_to_df(variants(test), unknown_as_nan=True)
    return seconds, found.observed_phenotype.to_numpy(float)


def mavenn(train, test, example):
    """With the settings of its example model for these data."""
    import mavenn

    published = mavenn.load_example_model(example)
    fitting = published.fit_args | {"verbose": False, "try_tqdm": False, "optimizer_kwargs": {}}
    y = train.y.to_numpy() if "y" in train else train.filter(like="ct_").to_numpy()
    start = time.perf_counter()
    model = mavenn.Model(**{k: v for k, v in published.arg_dict.items() if k != "self"})
    flags = (train.set == "validation").to_numpy()
    model.set_data(train.x.to_numpy(), y, validation_flags=flags, verbose=False)
    model.fit(**fitting)
    model.get_theta(gauge="uniform")
    seconds, x = time.perf_counter() - start, test.x.to_numpy()
    if "y" in train:
        return seconds, model.x_to_yhat(x)
    return seconds, model.p_of_y_given_phi(range(y.shape[1]), model.x_to_phi(x)).T


peer, path, example = sys.argv[1:]
table = pd.read_csv(path, dtype={"x": str})
seconds, predictions = globals()[peer](
    table[table.set != "test"], table[table.set == "test"], example
)
print(json.dumps([seconds, predictions.tolist()]))
