"""Text, LaTeX and notebook forms of a model."""

import shutil
import string
import subprocess

import pytest

from pcutools.experiments import systems
from pcutools.model import FitReport, Model
from pcutools.terms import AbsPower, LogCosine, Power, SignedPower, Term

AWKWARD_NAMES = [
    *["a_x (m/s^2)", "50% & more", "lambda", "λ", "E", "I", "S", "N", "θ", "m/s²", "°C", "x1"],
    *["x_1", "x₁", "µ", "μ", "Größe", "température", "温度", "湿度", "x'", "theta_max", "a\nb"],
    *["", " ", r"\input{x}", "$x$", "[Ca2+]", "a^b^2", "\u0301", string.punctuation],
]


def single(term, name="x", **options):
    return Model([[term]], [name], **options)


def right_side(model, **options):
    return model.to_latex(**options).split("&= ")[1].split("\n")[0]


def awkward_model(**options):
    terms = [[Term(-2.5, (Power(j, 2), AbsPower(j, 0.3)), 0.1)] for j in range(len(AWKWARD_NAMES))]
    return Model(terms, AWKWARD_NAMES, **options)


def test_lorenz_as_text_and_latex():
    model = systems.lorenz63().truth
    assert str(model) == "x' = -10 x + 10 y\ny' = 28 x - y - x z\nz' = x y - 2.667 z"
    assert model.to_latex(digits=3).splitlines() == [
        r"\begin{aligned}",
        r"\dot{x} &= -10\,x + 10\,y \\",
        r"\dot{y} &= 28\,x - y - x\,z \\",
        r"\dot{z} &= x\,y - 2.67\,z",
        r"\end{aligned}",
    ]


@pytest.mark.parametrize(
    ("term", "text", "latex"),
    [
        (Term(1.0), "1", "1"),
        (Term(-1.00001, (Power(0, 1.0),)), "-x", "-x"),
        (Term(1.23456e-7, (Power(0, -1),)), "1.235e-7 x^-1", r"1.235 \times 10^{-7}\,x^{-1}"),
        (Term(1.0, (Power(0, 1.0004),)), "x^1.0004", "x^{1.0004}"),
        (Term(1.0, (Power(0, 0.499999),)), "x^0.499999", "x^{0.499999}"),
        (Term(1.0, (SignedPower(0, 2),)), "x|x|", r"x\lvert x\rvert"),
        (Term(1.0, (SignedPower(0, 0),)), "sign(x)", r"\operatorname{sign}(x)"),
        (Term(2j, (Power(0, -1), AbsPower(0, 2))), "2i conj(x)", r"2\mathrm{i}\,\overline{x}"),
        (
            Term(-0.5 + 0.3j, (Power(0, 1.5 + 0.4j),)),
            "-(0.5 - 0.3i) x^(1.5 + 0.4i)",
            r"-\left(0.5 - 0.3\mathrm{i}\right)\,x^{1.5 + 0.4\mathrm{i}}",
        ),
        (
            Term(1.0, (Power(0, 0.5), LogCosine((0,), (3.0,), 1e-12))),
            "x^0.5 cos(3 ln x)",
            r"x^{0.5}\,\cos\left(3\,\ln x\right)",
        ),
        (
            Term(1.0, (LogCosine((0,), (1.0,), -0.5),)),
            "cos(ln|x| - 0.5)",
            r"\cos\left(\ln\lvert x\rvert - 0.5\right)",
        ),
    ],
)
def test_terms_read_as_people_write_them(term, text, latex):
    assert str(single(term)) == f"x' = {text}"
    assert right_side(single(term)) == latex


@pytest.mark.parametrize(
    ("term", "latex"),
    [
        (Term(1.00002, (Power(0, 1),), 0.0123), r"\left(1.000 \pm 0.012\right)\,x"),
        (Term(-2.5e-8, (), 3.1e-10), r"-\left(2.500 \pm 0.031\right) \times 10^{-8}"),
        (Term(8 / 3, (), 1e-15), r"\left(2.66667 \pm 0.00001\right)"),
        (Term(1.0, (Power(0, 0.4512, 0.4512, 0.02),)), r"x^{0.451 \pm 0.020}"),
        (Term(1.0, (Power(0, 0.5, 0.45, 0.02),), float("nan")), "x^{0.5}"),
    ],
)
def test_uncertainty(term, latex):
    assert right_side(single(term), uncertainty=True) == latex


@pytest.mark.parametrize(
    ("name", "options", "left"),
    [
        ("theta_1", {}, r"\dot{\theta}_{1}"),
        ("ω", {"notation": "fraction"}, r"\frac{d\omega}{dt}"),
        ("hare", {}, r"\frac{d\,\mathrm{hare}}{dt}"),
        ("hare", {"symbols": {"hare": "H"}}, r"\dot{H}"),
    ],
)
def test_left_sides(name, options, left):
    assert single(Term(1.0), name).to_latex(**options).splitlines()[1] == f"{left} &= 1"


def test_second_order():
    model = single(Term(-1.0, (Power(1, 3),)), order=2)
    assert str(model) == "x'' = -x'^3"
    assert r"\ddot{x} &= -\dot{x}^{3}" in model.to_latex()
    assert r"dt^{2}} &= -\left(\frac{dx}{dt}\right)^{3}" in model.to_latex(notation="fraction")


def test_long_equations_are_broken_before_a_sign():
    model = Model([[Term(1.234, (Power(0, n),)) for n in range(20)]], ["x"])
    continued = model.to_latex().splitlines()[2:-1]
    assert len(continued) >= 3
    assert all(line.startswith(r"  &\quad + ") for line in continued)


def test_different_names_stay_different():
    lefts = [line.split(" &=")[0] for line in awkward_model().to_latex().splitlines()[1:-1]]
    assert len(set(lefts)) == len(lefts) == len(AWKWARD_NAMES)


@pytest.mark.parametrize("options", [{"digits": 0}, {"notation": "prime"}, {"symbols": {"y": "y"}}])
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} "):
        single(Term(1.0)).to_latex(**options)


def test_no_form_lets_a_failed_fit_pass_for_a_discovery():
    model = single(Term(1.0), report=FitReport("no_law", errors=(0.98,)))
    for form in (str(model), model._repr_markdown_(), model._repr_latex_(), model.to_latex()):
        assert "No law" in form.replace("\\ ", " ").split("= 1")[0]


def test_only_a_material_snap_is_remarked_on():
    assert "set to 0.5; left free it is 0.450 ± 0.010" in str(
        single(Term(1.0, (Power(0, 0.5, 0.45, 0.01),)))
    )
    assert str(single(Term(1.0, (Power(0, 0.5, 0.501, 0.01),)))) == "x' = x^0.5"


def test_users_text_is_inert_in_notebooks():
    name = r"<b>$a$ *b* [c](d) \(e\)"
    model = single(Term(1.0, (Power(0, 1),)), name, report=FitReport(notes=(f"{name} is odd.",)))
    _, formula, notes = model._repr_markdown_().split("$$")
    assert "<b" not in formula
    assert "$" not in formula.replace(r"\$", "")
    assert not set(notes.replace("<span>", "").replace("</span>", "")) & set("<$*[\\")
    assert "<b>" not in model.alternatives._repr_html_()
    assert "$" not in model.alternatives._repr_html_()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_pdflatex_compiles_awkward_names(tmp_path):
    wave = LogCosine((0, 1), (3.0, -1.0), 0.4, (0.1, 0.1, 0.1))
    mixed = [Term(1e-9, (SignedPower(1, 0.5), wave), 1e-10), Term(1 - 2j, (Power(1, 1j),), 0.1)]
    models = [awkward_model(report=FitReport("no_law")), Model([mixed * 3], ["m/s²"], order=2)]
    body = "\n".join(
        f"\\[\n{model.to_latex(notation=notation, uncertainty=True)}\n\\]"
        for model in models
        for notation in ("dot", "fraction")
    )
    preamble = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")
