"""The public names explain themselves to `help()` and to an editor."""

import doctest
import inspect
import typing

import numpy as np
import pytest

import napari_morphlearn as ml
from napari_morphlearn.batch.options.settings import InputSettings, Rule
from napari_morphlearn.evolution.settings import SearchSettings
from napari_morphlearn.gse.settings import GseSettings

PUBLIC = [getattr(ml, name) for name in ml.__all__]
FUNCTIONS = [
    *filter(inspect.isfunction, PUBLIC),
    *(
        getattr(ml.Procedure, name)
        for name in (
            "apply",
            "classify",
            "response",
            "with_tolerance",
            "unusual",
            "named",
            "stages",
            "save",
            "export",
        )
    ),
    *(
        getattr(ml.Bank, name)
        for name in ("recognize", "unusual", "find", "response", "confusions", "save")
    ),
    ml.Image.channel,
]


def own_types(hint):
    if inspect.isclass(hint) and hint.__module__.startswith(ml.__name__):
        yield hint
    for part in typing.get_args(hint):
        yield from own_types(part)


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__qualname__)
def test_parameters_are_real_typed_and_exported(function):
    parameters, hints = inspect.signature(function).parameters, typing.get_type_hints(function)
    assert all(p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL) for p in parameters.values())
    assert all(hints[name] is not typing.Any for name in parameters if name != "self")
    assert all(kind in PUBLIC for hint in hints.values() for kind in own_types(hint))
    assert "Returns\n" in function.__doc__


@pytest.mark.parametrize("thing", [*FUNCTIONS, ml.Image], ids=lambda thing: thing.__qualname__)
def test_the_docstrings_example_runs(thing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"np": np, "ml": ml, "samples": ml.samples}
    example = doctest.DocTestParser().get_doctest(thing.__doc__, names, thing.__name__, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried and not failed


@pytest.mark.parametrize(
    ("function", "record"),
    [
        (ml.evolve, SearchSettings),
        (ml.search, SearchSettings),
        (ml.held_out_score, SearchSettings),
        (ml.train_gse, GseSettings),
        (ml.apply_to_files, InputSettings),
        (ml.apply_to_files, Rule),
    ],
)
def test_every_setting_is_a_parameter_with_the_same_default(function, record):
    parameters = inspect.signature(function).parameters
    assert {name: parameters[name].default for name in record.model_fields} == dict(record())


def test_the_version():
    assert ml.__version__[0].isdigit()
