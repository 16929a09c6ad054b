"""Forests as source code: MicroPython of our own, and other languages through m2cgen."""

from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote

import numpy as np

from nidor_codegen.emit.forest import predict_source
from nidor_codegen.errors import NidorError, Option
from nidor_codegen.model import Model
from nidor_codegen.model.trees import LEAF, Forest, Tree
from nidor_fw.responses import TOP

# Name: file suffix, start of a comment, m2cgen's interpreter.
LANGUAGES = {
    "c": (".c", "//", "CInterpreter"),
    "c-sharp": (".cs", "//", "CSharpInterpreter"),
    "dart": (".dart", "//", "DartInterpreter"),
    "elixir": (".ex", "#", "ElixirInterpreter"),
    "f-sharp": (".fs", "//", "FSharpInterpreter"),
    "go": (".go", "//", "GoInterpreter"),
    "haskell": (".hs", "--", "HaskellInterpreter"),
    "java": (".java", "//", "JavaInterpreter"),
    "javascript": (".js", "//", "JavascriptInterpreter"),
    "php": (".php", "//", "PhpInterpreter"),
    "powershell": (".ps1", "#", "PowershellInterpreter"),
    "python": (".py", "#", "PythonInterpreter"),
    "micropython": (".py", "#", None),
    "r": (".r", "#", "RInterpreter"),
    "ruby": (".rb", "#", "RubyInterpreter"),
    "rust": (".rs", "//", "RustInterpreter"),
    "visual-basic": (".vb", "'", "VisualBasicInterpreter"),
}


def forest_from_sklearn(forest: Any) -> Forest:
    """For integer features, x <= 7.5 is x <= 7, so the thresholds lose nothing."""
    estimators = getattr(forest, "estimators_", None)
    if estimators is None or not hasattr(forest, "classes_") or not hasattr(estimators[0], "tree_"):
        raise NidorError("This needs a fitted RandomForestClassifier.", "Call its fit first.")
    if forest.n_outputs_ != 1:
        raise NidorError("The forest has several outputs.", "Fit one forest for each.")
    trees = []
    for estimator in estimators:
        tree = estimator.tree_
        inner = tree.children_left >= 0
        thresholds = tree.threshold[inner]
        if ((thresholds < 0) | (thresholds > TOP) | (2 * thresholds % 1 != 0)).any():
            raise NidorError(
                f"The forest was not fitted on integers of 0 to {TOP}.",
                "Scale and round the features to that range, then fit it again.",
            )
        values = np.where(inner, np.floor(tree.threshold), tree.value[:, 0].argmax(axis=1))
        columns = (tree.children_left, tree.children_right, tree.feature, values.astype(int))
        trees.append(Tree.from_links(*(column.tolist() for column in columns)))
    return Forest(trees=tuple(trees))


def export_forest(forest: Any) -> str:
    """MicroPython source for a fitted RandomForestClassifier on integer features of 0 to 32767.

    Its `predict(x)` takes an `array("H")` and returns the index of the class with most votes,
    the lowest on a tie.
    """
    return predict_source(forest_from_sklearn(forest), forest.n_features_in_, len(forest.classes_))


def _tree_expression(tree: Tree, classes: int) -> Any:
    from m2cgen import ast

    built: list[Any] = []
    for feature, value in zip(reversed(tree.features), reversed(tree.values), strict=True):
        if feature == LEAF:
            built.append(ast.VectorVal([ast.NumVal(index == value) for index in range(classes)]))
        else:
            test = ast.CompExpr(ast.FeatureRef(feature), ast.NumVal(value), ast.CompOpType.LTE)
            built.append(ast.IfExpr(test, built.pop(), built.pop()))
    return built[0]


def _balanced(items: Sequence[Any], combine: Callable[[Any, Any], Any]) -> Any:
    # A chain of a hundred sums would pass the nesting limit of several compilers.
    if len(items) == 1:
        return items[0]
    half = len(items) // 2
    return combine(_balanced(items[:half], combine), _balanced(items[half:], combine))


def _translated(forest: Forest, classes: int, interpreter: str) -> str:
    from m2cgen import ast, interpreters

    votes = _balanced(
        [_tree_expression(tree, classes) for tree in forest.trees],
        lambda left, right: ast.BinVectorExpr(left, right, ast.BinNumOpType.ADD),
    )
    return str(getattr(interpreters, interpreter)().interpret(votes))


def _legend(title: str, names: Sequence[str]) -> list[str]:
    # Languages have many ways out of a comment (\u000a, ?>, a last backslash). %-codes have none.
    return [title, *(f"  {n}: {quote(name, safe=' :+=()')}" for n, name in enumerate(names))]


def export_model(model: Model, language: str) -> str:
    """The last stage's forest, with a comment that lists its features and classes."""
    if language not in LANGUAGES:
        raise NidorError(
            f"There is no export to {language}.", f"Choose from {', '.join(LANGUAGES)}."
        )
    if not model.stages:
        raise NidorError(
            "This model is a map of air types, and has no forest to export.",
            "Export it whole with {}.",
            Option("library", "DIR"),
        )
    _, comment, interpreter = LANGUAGES[language]
    stage = model.stages[-1]
    features = stage.feature_names(model.sensors, model.trace)
    if interpreter:
        code = _translated(stage.forest, len(model.classes), interpreter)
        usage = "The score function gives the votes for each class. Most wins; the first on a tie."
    else:
        code = predict_source(stage.forest, len(features), len(model.classes))
        usage = "predict(x) gives the index of the class with most votes."
    data = "simulated" if model.simulated else "recorded"
    remarks = [
        f"The forest of nidor model {model.hash}, trained on {data} data.",
        usage,
        "It takes the features below, and not readings. Nothing in this file computes them.",
        "For the whole nose in C, from readings to verdict, run nidor export with --library DIR.",
        *_legend("Classes:", model.classes),
        *_legend("Features, as nidor predict --json gives them:", features),
    ]
    header = "".join(f"{comment} {remark}\n" for remark in remarks)
    opening = "<?php\n" if language == "php" else ""
    return opening + header + code.removeprefix(opening)
