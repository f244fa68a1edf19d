"""Whatever is done to a file, `read` and `load` give a usable result or an error of their own."""

import gzip
import io
import json
import linecache
import traceback
import warnings
import zipfile
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from test_model_file import places
from test_read_archives import TABLE, workbook, zipped

import pcutools as pcu
from pcutools.model import CycleMap
from pcutools.model._document import encode
from pcutools.terms import AbsPower, Power, Term

quick = settings(max_examples=150, derandomize=True, database=None, deadline=None)
chance = st.integers(0, 2**32).map(Random)
TEXT = "# Trial 1\nt (s),x,y\n0,1.5,2\n0.5,2.5e-1,\n1,3,NaN\n1.5,4,5\n"
FILES = [
    (TEXT.encode(), {}),
    (TEXT.encode("utf-16"), {}),
    ("Zeit;Größe\r\ns;µm\r\n0;1,5\r\n0,1;1.000,25\r\n0,2;3\r\n".encode("cp1252"), {}),
    (b't "x a" y\n0 1 2\n1 3 4\n2 5 6+1j\n', {}),
    (b"time,x\n2024-01-01T00:00:00,1\n2024-01-01T00:00:01.5,2\n2024-01-01T00:00:03,3\n", {}),
    (b"date,time,x\n13.01.2024,10:00:00,1\n13.01.2024,10:00:01,2\n14.01.2024,10:00:01,3\n", {}),
    (b"run\tt\tx\na\t0\t1\na\t1\t2\nb\t0\t3\nb\t1\t4\n", {"group": "run"}),
    (b"id,t,what,value\n1,0,a,1\n1,0,b,2\n1,1,a,3\n2,0,b,4\n", {"group": 0, "variable": "what"}),
    (b"t Run #1,x Run #1,t Run #2,x Run #2\n0,1,0,2\n1,2,1,3\n2,3,,\n", {"time": "all"}),
    (b"X,CH1,Start,Increment\nSequence,Volt,0,1e-2\n0,1\n1,2\nRecorded on 3 May\n", {}),
    (b"#multi:\n,a,b\nt,x,x\n235905,1,2\n235935,1,3\n5,2,1\n35,3,3\n", {}),
    (b"time,rep,x\n23:59:59,1,1\n23:59:59,2,2\n0:00:00,1,3\n0:00:00,2,4\n", {}),
    (gzip.compress(TEXT.encode(), mtime=0), {}),
    (pd.DataFrame({"t": [0, 1], "x": [1.5, 2], "k": ["a", "b"]}).to_parquet(), {}),
    (b"0.5,2\n1.5,3\n0.25,1\n", {"dt": 0.1}),
    (zipped({"Raw Data.csv": TEXT, "meta/time.csv": "a,b\n1,2\n"}), {}),
    (workbook({"a": TABLE}), {}),
]
SCRAPS = [
    *(bytes([c]) for c in b"\n\r\t ,;|\"'#%.-:/eE09\0\xff"),
    *b"1e999 99999999999999999999999 NaN inf True 2024-01-01 12:30 +01:00 Z t Total 1j".split(),
]
JUNK = [None, True, "x", "nan", "-inf", [], {}, [0, 0], -1, 0, 2, 2**62, 1e308, -1e308, 5e-324]
JUNK += [{"real": 1e308, "imag": 1e308}, {"real": 0, "imag": 1}, "\ud800", "map", "cycle"]


def mutated(content, rng):
    """Damage the bytes or, half of the time in an archive, those of one member."""
    if zipfile.is_zipfile(io.BytesIO(content)) and rng.random() < 0.5:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        name = rng.choice(sorted(files))
        return zipped(files | {name: mutated(files[name], rng)})
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        at, source = (rng.randint(0, len(content)) for _ in range(2))
        new = rng.choice([b"", rng.choice(SCRAPS), rng.randbytes(1), content[source:][:12]])
        content[at : at + rng.choice([0, len(new), 1, 8])] = new
    return bytes(content)


def assert_raised_by_us(error):
    """The message that reaches the user must come from a ``raise`` in the package."""
    while error.__context__ and str(error) == f"source: {error.__context__}":
        error = error.__context__
    frame = traceback.extract_tb(error.__traceback__)[-1]
    assert Path(pcu.__file__).parent in Path(frame.filename).parents, repr(error)
    assert linecache.getline(frame.filename, frame.lineno).strip().startswith("raise"), repr(error)


def check_read(content, options):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            data = pcu.read(content, **options)
        except ValueError as error:
            assert_raised_by_us(error)
        else:
            assert not any(np.isinf(run).any() for run in data.values)
            assert all((t[1:] >= t[:-1]).all() for t in data.times or ())
            assert "Trajectories" in data._repr_html_()
    assert [str(w.message) for w in caught if not str(w.message).startswith("source: ")] == []


@quick
@given(st.sampled_from(FILES), chance)
def test_read(file, rng):
    check_read(mutated(file[0], rng), file[1])


def documents():
    z = Power(0, 1)
    maps = [
        pcu.DelayMap([[Term(0.5, (Power(1, 2),))]], ["x"], lags=[1, 3], dt=0.1, shifts={"x": 2}),
        CycleMap([[Term(1 + 0j, (z,))], [Term(0.6 + 0.8j, (z, AbsPower(0, -1)))]], ["x"]),
    ]
    head = {"format": "pcutools-model", "version": 1, "alternatives": []}
    saved = sorted((Path(__file__).parent / "fixtures").glob("*format*.json"))
    return [json.dumps(head | encode(model)) for model in maps] + [p.read_text() for p in saved]


def mutated_json(text, rng):
    if rng.random() < 0.1:
        return mutated(text.encode(), rng)
    document = json.loads(text)
    for _ in range(rng.randint(1, 2)):
        *parents, key = rng.choice(list(places(document)))
        node = document
        for parent in parents:
            node = node[parent]
        if rng.random() < 0.2:
            del node[key]
        else:
            node[key] = json.loads(json.dumps(rng.choice([*JUNK, node])))
    return json.dumps(document).encode()


def check_load(content, path):
    path.write_bytes(content)
    try:
        model = pcu.load(path)
    except ValueError as error:
        assert path.name in str(error)
        assert_raised_by_us(error)
        return
    x = np.full(len(model.state_names), 0.5)
    inputs = np.ones(len(model.columns) - len(x)) if model.inputs else None
    assert model.jacobian(x, inputs=inputs).shape == (
        *model.predict(x, inputs=inputs).shape,
        len(x),
    )
    assert len(model.terms) == model.n_terms
    shown = model.to_latex(uncertainty=True), repr(model), model._repr_markdown_()
    assert all(text.encode() for text in (*shown, model.alternatives._repr_html_()))
    compile(model.to_python(), "model", "exec")


@quick
@given(st.sampled_from(documents()), chance)
@pytest.mark.filterwarnings("error")
def test_load(tmp_path_factory, text, rng):
    check_load(mutated_json(text, rng), tmp_path_factory.getbasetemp() / "damaged.json")
