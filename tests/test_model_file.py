"""The saved form of a model."""

import copy
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pcutools.model import Model, load
from pcutools.model._document import from_format_1
from pcutools.terms import Power, Term

FIXTURE = Path(__file__).parent / "fixtures" / "model_format_1.json"
DOCUMENT = json.loads(FIXTURE.read_text())


def test_format_1_opens():
    model = load(FIXTURE)
    np.testing.assert_allclose(model.predict([1, -2], inputs=-3), [-0.25 * np.cos(0.5), 3.6])
    assert model.status == "ambiguous"
    assert model.alternatives[0].equations[0][0].coefficient == 1 - 2j


def test_saving_loses_nothing(tmp_path):
    load(FIXTURE).save(tmp_path / "model.json")
    expected = copy.deepcopy(DOCUMENT) | {"version": 2}
    for model in (expected, *expected["alternatives"]):
        from_format_1(model)
        del model["order"]
    assert json.loads((tmp_path / "model.json").read_text()) == expected


def test_format_2_opens():
    model = load(FIXTURE.with_name("model_format_2.json"))
    assert model.to_text().startswith("S' = -beta*S*I/N")
    assert model.derived("beta/gamma").tolist() == pytest.approx([3.938, 0.196], abs=1e-3)
    assert model.starts.S[0] == 760


@pytest.mark.parametrize("options", [{"order": 2}, {"outputs": ("y",)}])
def test_other_kinds_and_numpy_scalars_round_trip(tmp_path, options):
    model = Model([[Term(np.float32(2), (Power(np.int64(0), np.int64(3)),))]], ["θ"], **options)
    model.save(tmp_path / "model.json")
    assert str(load(tmp_path / "model.json")) == str(model)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    path = tmp_path / "model.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        load(FIXTURE).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_kill_halfway_through_writing_leaves_the_old_file(tmp_path):
    # The system stops the write after 500 bytes and signals that, which here brings the kill.
    code = """if True:
        import os, resource, signal, sys, pcutools
        model = pcutools.load(sys.argv[1])
        signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
        model.save(sys.argv[2])
    """
    path = tmp_path / "model.json"
    Model([[Term(2.0)]], ["x"]).save(path)
    killed = subprocess.run([sys.executable, "-B", "-c", code, FIXTURE, path])
    assert killed.returncode == -signal.SIGKILL
    assert [file.stat().st_size for file in tmp_path.iterdir() if file != path] == [500]
    assert str(load(path)) == "x' = 2"


def test_a_map_with_too_many_delayed_variables_is_refused(tmp_path):
    fields = {"kind": "map", "lags": list(range(1, 10_001)), "shifts": {}, "scatter": [0]}
    (tmp_path / "model.json").write_text(json.dumps(DOCUMENT | fields))
    with pytest.raises(ValueError, match="10,000 delayed variables"):
        load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda text: text[:200], "damaged or is not JSON"),
        (lambda text: "[1]", "not a pcutools model"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "version 3.*Upgrade"),
        (lambda text: text.replace("abs_power", "bessel"), "unknown 'bessel'. Upgrade"),
        (lambda text: text.replace('"variable": 2', '"variable": 3'), r"factors\[1\].variable"),
        (lambda text: text.replace("-0.25", '"1+1"'), "coefficient must be a number"),
        (lambda text: text.replace("-0.25", "NaN"), "coefficient must be finite"),
        (lambda text: "[" * 200_000, "nested too deeply"),
        (lambda text: text + " " * 2**25, "larger than 32 MiB"),
    ],
)
def test_bad_files_are_explained(tmp_path, content, message):
    path = tmp_path / "model.json"
    path.write_text(content(FIXTURE.read_text()))
    with pytest.raises(ValueError, match=message):
        load(path)


def places(node, place=()):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield (*place, key)
            yield from places(node[key], (*place, key))


@pytest.mark.parametrize("junk", [None, "x", [], {}, -1, 10**400])
def test_any_damaged_field_is_refused_or_harmless(tmp_path, junk):
    path = tmp_path / "model.json"
    for *parents, key in places(DOCUMENT):
        node = document = copy.deepcopy(DOCUMENT)
        for parent in parents:
            node = node[parent]
        node[key] = junk
        path.write_text(json.dumps(document))
        try:
            model = load(path)
        except ValueError as error:
            assert "model.json" in str(error)
        else:
            assert "aligned" in model._repr_markdown_()
