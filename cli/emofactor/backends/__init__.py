"""Classifiers of vectors. Each module has the same two functions:

fit(vectors, labels, settings, seed) -> a tree of plain arrays; labels count from 0 without gaps
score(parameters, vectors) -> (recording, class) scores, higher for likelier classes; it needs only numpy
"""

from importlib import import_module
from types import ModuleType

from emofactor.errors import unknown

TYPES = ("cnn", "crf", "dnn", "elm", "gaussian", "plda", "ridge", "svm")


def backend(name: str) -> ModuleType:
    if name not in TYPES:
        raise unknown("back end", name, TYPES)
    return import_module(f"{__name__}.{name}")
