"""Classical models, of the domain ai.onnx.ml, against ONNX Runtime."""

import collections
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_cases import Case, Dice, by_each_route, check_family, i64, write_case
from onnx_support import declare, model_of

import tdsl as package


def classical(kind, x, attributes, outputs=1):
    return Case(kind, [x], {"domain": "ai.onnx.ml", **attributes}, outputs, open_axes=(0,))


def reals(d, count):
    return d.floats(count).tolist()


def forest(d, prefix, targets_of, weight):
    """Thresholds are halves, as the rows' features are, so that there are ties."""
    columns = collections.defaultdict(list)
    modes = d.pick(["LEQ"], ["LT"], ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"])
    for tree in range(6):
        depths = [0]
        for number, depth in enumerate(depths):
            splits = depth == 0 or (depth < 5 and d.int(0, 3) > 0)
            first = len(depths) * splits
            depths += [depth + 1] * 2 * splits
            node = {"treeids": tree, "nodeids": number, "featureids": d.int(0, 3), "values": d.int(-3, 3) / 2}
            node |= {
                "modes": "BRANCH_" + d.pick(*modes) if splits else "LEAF",
                "missing_value_tracks_true": d.int(0, 1),
            }
            # ONNX Runtime lets NaN pass this test, whatever the node says.
            node["missing_value_tracks_true"] |= node["modes"] == "BRANCH_NEQ"
            for name, value in (node | {"truenodeids": first, "falsenodeids": first + splits}).items():
                columns[f"nodes_{name}"].append(value)
            for target in [] if splits else targets_of(tree):
                for name, value in {"treeids": tree, "nodeids": number, "ids": target, "weights": weight()}.items():
                    columns[f"{prefix}_{name}"].append(value)
    return dict(columns)


def tree_rows(d):
    return np.float32([d.pick(np.nan, np.inf, *np.arange(-4, 5) / 2) for _ in range(76)]).reshape(19, 4)


def tree_regressor(d):
    count = d.pick(1, 3)
    targets = d.pick(lambda tree: [tree % count], lambda _: range(count))
    attributes = {"n_targets": count, "aggregate_function": d.pick("SUM", "AVERAGE", "MIN", "MAX")}
    attributes |= forest(d, "target", targets, d.random.normal) | {"base_values": d.maybe(reals(d, count))}
    return classical("TreeEnsembleRegressor", tree_rows(d), attributes)


def tree_classifier(d):
    labels, targets, weight, transform, base = d.pick(
        ([0, 1], lambda _: [0], lambda: d.random.random() / 6, "NONE", None),
        ([0, 1], lambda _: [0], d.random.normal, "LOGISTIC", [0.25]),
        ([7, 3, 5], lambda tree: [tree % 3], d.random.normal, "SOFTMAX", reals(d, 3)),
        ([7, 3, 5], lambda _: range(3), d.random.random, "NONE", None),
    )
    attributes = {"classlabels_int64s": labels, "post_transform": transform, "base_values": base}
    return classical("TreeEnsembleClassifier", tree_rows(d), attributes | forest(d, "class", targets, weight), 2)


def linear_model(d):
    attributes = {"coefficients": reals(d, 12), "intercepts": reals(d, 3)}
    labels = {"classlabels_ints": [4, 2, 9], "post_transform": d.pick("NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO")}
    return d.pick(
        classical("LinearRegressor", d.floats(5, 4), attributes | {"targets": 3}),
        classical("LinearClassifier", d.floats(5, 4), attributes | labels, 2),
    )


def support_vectors(d):
    classes = d.int(2, 4)
    contests, counts = classes * (classes - 1) // 2, d.ints(classes, 1, 3)
    kernel = {"kernel_type": d.pick("LINEAR", "POLY", "RBF", "SIGMOID"), "kernel_params": [0.25, 0.5, 3.0]}
    kernel["support_vectors"] = reals(d, 4 * sum(counts))
    if d.int(0, 3) == 0:
        line = {
            "n_supports": sum(counts),
            "coefficients": reals(d, sum(counts)),
            "rho": [0.3],
            "one_class": d.int(0, 1),
        }
        return classical("SVMRegressor", d.floats(5, 4), kernel | line)
    attributes = {"classlabels_ints": list(range(classes)), "vectors_per_class": counts, "rho": reals(d, contests)}
    attributes["coefficients"] = reals(d, (classes - 1) * sum(counts))
    if d.int(0, 1):
        attributes |= {"prob_a": reals(d, contests), "prob_b": reals(d, contests)}
    return classical("SVMClassifier", d.floats(5, 4), kernel | attributes, 2)


def features(d):
    x, codes = d.floats(5, 3), i64(d.ints(6, 0, 4)).reshape(3, 2)
    gaps = np.where(x > 0.5, np.float32(np.nan), x)
    return d.pick(
        classical("Scaler", x, {"offset": reals(d, 3), "scale": reals(d, 3)}),
        classical("Normalizer", x, {"norm": d.pick("L1", "L2")}),
        classical("Normalizer", abs(x), {"norm": "MAX"}),
        classical("Imputer", gaps, {"imputed_value_floats": reals(d, d.pick(1, 3)), "replaced_value_float": np.nan}),
        classical("Imputer", codes, {"imputed_value_int64s": [9], "replaced_value_int64": 2}),
        classical("OneHotEncoder", codes, {"cats_int64s": [3, 0, 1]}),
        classical("LabelEncoder", codes, {"keys_int64s": [3, 1], "values_floats": [0.5, 2.0], "default_float": 7.0}),
        classical("FeatureVectorizer", x, {"inputdimensions": [d.int(2, 4)]}),
    )


FAMILIES = [tree_regressor, tree_classifier, linear_model, support_vectors, features]


@by_each_route
@pytest.mark.parametrize("family", FAMILIES)
def test_family_agrees_with_onnx_runtime(family, route, count, tmp_path):
    check_family(family, route, count, tmp_path)


@pytest.mark.parametrize(
    ("attribute", "value", "words"),
    [
        ("nodes_truenodeids", 0, "lead in a circle"),
        ("nodes_falsenodeids", 999, "tree 0 has no node 999"),
        ("nodes_featureids", 4, "feature or child is out of range"),
        ("target_ids", 3, "votes for target 3"),
    ],
)
def test_a_damaged_forest(tdsl, attribute, value, words):
    file = write_case(tdsl.folder / "forest", tree_regressor(Dice(0)), leave_open=False) / "model.onnx"
    model = onnx.load(file)
    next(each for each in model.graph.node[0].attribute if each.name == attribute).ints[0] = value
    onnx.save(model, file)
    assert words in tdsl("check", file, status=1).stderr


NAMES = ["cat", 'größer "1"??/\\\n*/']


def test_labels_of_text_are_indices_into_a_table_of_names(tdsl):
    labels = {"domain": "ai.onnx.ml", "classlabels_strings": NAMES}
    nodes = [
        helper.make_node("LinearClassifier", ["x"], ["best", "p"], coefficients=[1.0, -1.0], **labels),
        helper.make_node("Identity", ["best"], ["label"]),
        helper.make_node("ZipMap", ["p"], ["scores"], **labels),
    ]
    x = np.float32([[2], [-3]])
    onnx.save(model_of(nodes, [declare("x", x)], ["label", "scores"]), tdsl.folder / "pets.onnx")
    outputs = tdsl.run("pets.onnx", {"x": x})
    assert outputs["scores"].tolist() == [[2, -2], [-3, 3]]
    assert outputs["label"].tolist() == [0, 1]
    assert package.compile(tdsl.folder / "pets.onnx").labels == {"label": tuple(NAMES)}

    tdsl("build", "pets.onnx", "-o", ".", "--direct")
    assert package.load(tdsl.folder / "libpets.so").labels == {"label": tuple(NAMES)}
    loop = 'for (int i = 0; i < TDSL_PETS_LABEL_NAMES_COUNT; ++i) printf("%s|", tdsl_pets_label_names[i]);'
    tdsl.write("app.c", f'#include <stdio.h>\n#include "pets.h"\nint main(void) {{ {loop} }}\n')
    subprocess.run(["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "app.c"], cwd=tdsl.folder, check=True)
    assert subprocess.check_output(tdsl.folder / "a.out").decode() == "|".join([*NAMES, ""])
