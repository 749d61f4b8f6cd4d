from math import pi

import pytest

from driveline_fmu.errors import InputError
from driveline_fmu.units import base_exponents, conversion, to_si

# Factors from NIST SP 811, appendix B.
LBF_FT, HP, PS = 1.355818, 745.6999, 735.4988


@pytest.mark.parametrize(
    ("value", "unit", "expected"),
    [
        *[(text, "rad", pi / 3) for text in ("60 deg", "60°", "60º", " 60 Degrees ", "６０ deg", "60deg")],
        *[(f"750 {u}", "rad/s", 25 * pi) for u in ("rpm", "RPM", "1/min", "/min", "U/min", "min^-1", "min⁻¹", "r/min")],
        *[(f"30 {u}", "N.m", 30) for u in ("Nm", "N·m", "N m", "N*m", "N-m", "N.m", "NM")],
        *[(f"177 {u}", "N.m", 177 * LBF_FT) for u in ("lbf*ft", "lb-ft", "ft-lbs", "ft·lbf", "lbft")],
        *[(f"0.15 {u}", "kg.m2", 0.15) for u in ("kg m^2", "kg·m²", "kgm2", "kg*m**2")],
        *[(f"2 {u}", "N.m.s/rad", 2) for u in ("Nms/rad", "N·m·s/rad", "Nm/(rad/s)")],
        *[(f"36 {u}", "m/s", 10) for u in ("km/h", "KM/H", "kph", "km per hour")],
        *[(text, "kg", 1234.5) for text in ("1,234.5 kg", "1.234,5 kg", "1 234,5 kg", "1'234.5", "1.2345 t")],
        ("60 mph", "m/s", 26.8224),
        ("25 %", "1", 0.25),
        ("1/60", "s", 1 / 60),
        ("1/8 in", "[m]", 0.003175),
        ("100 Nm/deg", "N.m/rad", 18000 / pi),
        ("200 hp", "W", 200 * HP),
        ("200 PS", "W", 200 * PS),
        ("1 lb ft^2", "kg.m2", 0.04214011),
        ("1 lb/in", "N/m", 175.1268),
        ("24 kgm", "N.m", 24 * 9.80665),
        ("0.5 g", "m/s2", 4.903325),
        ("1 1/deg", "1/rad", 180 / pi),
        ("50 µm", "m", 5e-5),
        ("2 MNm", "N.m", 2e6),
        ("2 mNm", "N.m", 2e-3),
        *[("2 mJ", "J", 2e-3), ("2 MJ", "J", 2e6), ("2 mPa.s", "Pa.s", 2e-3), ("2 mPas", "Pa.s", 2e-3)],
        *[("2 Mm", "m", 2e6), ("2 MW", "W", 2e6), ("2 mW", "W", 2e-3), ("2 KW", "W", 2e3), ("2 nm", "N.m", 2)],
        *[("2 kNms/rad", "N.m.s/rad", 2e3), ("2 Ws", "J", 2), ("90 Grad", "rad", pi / 2), ("2 kgs", "kg", 2)],
        *[("36 g/kWh", "kg/J", 1e-8), ("3.6 l/h", "m3/s", 1e-6), ("2 cSt", "m2/s", 2e-6), ("2 W/°C", "W/K", 2)],
        *[("1 oz in", "N.m", 7.061552e-3), ("1 slug ft2", "kg.m2", LBF_FT), ("2 kgcm2", "kg.m2", 2e-4)],
        *[("2 Nm/rad/s", "N.m.s/rad", 2), ("2 Nm/deg/s", "N.m.s/rad", 360 / pi), ("2 rad/s/s", "rad/s2", 2)],
        *[("50 gcm^2", "kg.m2", 5e-6), ("50 gcm²", "kg.m2", 5e-6), ("12 ‰", "1", 0.012), ("1 lb/ft", "N.m", LBF_FT)],
        *[(f"3 {u}", "rad/s", 100 * pi) for u in ("RPM x1000", "rpm × 1,000", "x1000 rpm", "krpm")],
        ("20 °C", "K", 293.15),
        ("−0,15", "1", -0.15),
        ("1.234", "1", 1.234),
        ("1e4", "N.m/rad", 1e4),
        (3, "someone.else", 3),
        (1.234, "s", 1.234),
    ],
)
def test_quantities(value, unit, expected):
    assert to_si(value, unit, "x") == pytest.approx(expected, rel=5e-7)


def test_decimal_submultiples_are_exact():
    assert (to_si("700 ms", "s", "x"), to_si("35 %", "1", "x")) == (0.7, 0.35)


@pytest.mark.parametrize(
    ("value", "unit", "cause"),
    [
        ("60 deg", "1", "wrong kind"),
        ("50 Hz", "rad/s", "wrong kind.*rpm"),
        ("50 1/s", "rad/s", "wrong kind"),
        ("5 Nm", "N.m/rad", "wrong kind.*Nm/deg"),
        ("5 dgre", "rad", "not a known unit.*deg"),
        ("5 mw", "W", "not a known unit"),
        ("5 dBm", "W", "wrong kind"),
        ("5 m/(s", "m/s", "not a known unit"),
        ("9 m**9**9**9", "m", "not a known unit"),
        ("1 2", "1", "not a known unit"),
        ("4,750 rpm", "rad/s", "4.75 or 4750"),
        *[(v, "1", "finite number") for v in ("nan", float("nan"), "inf", "1e999", "", "deg", True, [1], "1.2.3")],
    ],
)
def test_refusals_name_the_variable_and_value(value, unit, cause):
    with pytest.raises(InputError, match=cause) as error:
        to_si(value, unit, "gearbox.x")
    assert str(error.value).startswith(f"gearbox.x = {value!r}")


@pytest.mark.parametrize(
    ("unit", "exponents"),
    [
        ("N.m.s/rad", {"kg": 1, "m": 2, "s": -1, "rad": -1}),
        ("1/rad", {"rad": -1}),
        ("W/K", {"kg": 1, "m": 2, "s": -3, "K": -1}),
        ("1", {}),
    ],
)
def test_base_exponents(unit, exponents):
    assert base_exponents(unit) == exponents


def test_conversion_with_an_offset():
    assert conversion("degC", "degF") == pytest.approx((1.8, 32))


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [("500 mV", "V", 0.5), ("2 mH", "H", 2e-3), ("1 Ah", "C", 3600), ("5 mΩ", "Ohm", 5e-3), ("2 kW/A", "V", 2e3)],
)
def test_electrical_units_count_for_a_variable_that_has_one(text, unit, value):
    assert to_si(text, unit, "x") == pytest.approx(value)
    assert base_exponents("V/(K.s)") == {"kg": 1, "m": 2, "s": -4, "A": -1, "K": -1}
    assert to_si("2 H", "s", "x") == 7200
