"""Files as real instruments saved them, found through PCUTOOLS_DATA."""

import os
from pathlib import Path

import numpy as np
import pytest

from pcutools.data import datasets, read

FOLDER = Path(os.environ.get("PCUTOOLS_DATA", ""))
pytestmark = [
    pytest.mark.skipif(not os.environ.get("PCUTOOLS_DATA"), reason="PCUTOOLS_DATA is not set"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]

# The options, then the first run's shape, its last time and its first value.
READINGS = {
    "formats/phyphox_comma_spring.csv": ({}, (500, 3), 37.6815, 0.03250291944),
    "formats/phyphox_tab.csv": ({}, (419, 4), 4.20532, -0.2589148553),
    "formats/phyphox_semicolon_point.csv": ({}, (571, 4), 5.6838, -0.382820189),
    "formats/phyphox_resaved_by_excel.csv": ({}, (1000, 3), 19.3, 0.127),
    "formats/phyphox_gyroscope_mit.xls": ({}, (1170, 4), 11.6531, 0.01419502217),
    "formats/phyphox_with_meta.zip": ({}, (5159, 4), 51.524, 0.1980887559),
    "formats/tracker_balltoss.txt": ({}, (22, 2), 0.7, -0.5261958998),
    "formats/loggerpro_video_pendulum.csv": ({}, (2094, 4), 418.6, 118.6682813),
    "formats/pasco_capstone_14runs.csv": ({"time": "Time (s) Run #1"}, (1828, 7), 90.95, -0.002),
    "formats/sensorlogger_accelerometer.csv": ({}, (3539, 3), 202.613, 1.762593269),
    "formats/scope_tektronix.CSV": ({"time": 3}, (2500, 1), 0.04996, -10),
    "formats/moku_torsion_oscillator.csv": ({}, (1616, 2), 16.15, 0.7263785135),
    "formats/cassy_semicolon_decimal_comma.csv": ({}, (709, 5), 70.7999, 0),
    "classic/lynx_hare.csv": ({}, (21, 2), 1920, 4),
    "classic/tank_drain_train.csv": ({}, (7198, 1), 1152.68, 508),
    "classic/silverbox_excerpt.csv": ({"dt": 1}, (8692, 2), 8691, -0.014504),
    "classic/ball_drops_converted.csv": ({"group": ["Ball", "Drop #"]}, (44, 2), None, 47.6989461),
    "walking/motionsense_wlk7_sub3.csv": ({"dt": 0.02}, (6410, 12), 128.18, 1.959818),
}


@pytest.mark.parametrize("name", READINGS)
def test_reading(name):
    options, shape, end, first = READINGS[name]
    data = read(FOLDER / name, **options)
    assert data.values[0].shape == shape
    assert data.values[0][0, 0] == pytest.approx(first, rel=1e-8)
    assert end is None or data.times[0][-1] == pytest.approx(end, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("formats/pasco_capstone_14runs.csv", r"14 runs side by side.*time='Time \(s\) Run #1'"),
        ("formats/scope_tektronix.CSV", "no header.*pass time=3"),
        ("classic/ball_drops_converted.csv", r"22 series, which group=\['Ball', 'Drop #'\]"),
        ("classic/tumour_lxf_control.csv", "group='ID', variable='Observable'"),
    ],
)
def test_an_ambiguous_recording_names_the_option(name, message):
    with pytest.raises(ValueError, match=message):
        read(FOLDER / name)


def test_a_spectrum_beside_the_recording_is_pointed_out():
    with pytest.warns(UserWarning, match="'Frequenz f / Hz', 'FFT fft / rad' end"):
        data = read(FOLDER / "formats/cassy_semicolon_decimal_comma.csv")
    assert data.units["zeiliche Ableitung w_1 / rad/s"] == "rad/s"


def test_the_built_in_pelts_are_the_published_ones():
    published = read(FOLDER / "classic/lynx_hare.csv", columns=["Hare", "Lynx"])
    np.testing.assert_array_equal(datasets.lynx_hare(), published)


def test_the_pendulum_swings_about_zero_at_its_rate():
    data = datasets.pendulum()
    assert (data.n_runs, data.names) == (6, ("theta", "omega"))
    theta, omega = data.values[0].T
    assert theta.max() == pytest.approx(-theta.min(), abs=0.05)
    assert np.corrcoef(np.gradient(theta, data.times[0]), omega)[0, 1] > 0.999


def test_the_tossed_ball_falls_with_gravity():
    data = datasets.ball_toss()
    curvature = np.polyfit(data.times[0], np.ravel(data.select("y")), 2)[0]
    assert 2 * curvature == pytest.approx(-9.8, abs=0.5)


@pytest.mark.parametrize(
    ("recording", "rate"),
    [
        ("jacket", 99.6),
        ("hand", 99.6),
        ("back_pocket", 421.4),
        ("motionsense_19", 50),
        ("motionsense_3", 50),
    ],
)
def test_walks(recording, rate):
    data = datasets.walking(recording)
    assert data.names == ("ax", "ay", "az")
    assert len(data) / np.ptp(data.times[0]) == pytest.approx(rate, rel=0.01)
