"""A car's channels, under the names that people and loggers give them. VECTO defines the units of <v> and its like."""

import math
import re
from dataclasses import replace

from driveline_fmu.io.tables.columns import Column, family
from driveline_fmu.physics.tyre import MOST_STEERING

_POSITION = "(?:pos|position|posn|angle|opening|travel|sensor|value|pct|perc)*"
_SPEED = "(?:speed|spd|velocity|vel)"
_ANY_START = "(?!.*(?:max|min|avg|average|mean|set|limit|target|req|err|diff))(?P<start>.*)"  # such as a bus's name
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_DERIVED = "max|min|avg|average|mean|limit|err|diff"
_SWITCH = dict.fromkeys(("on", "true", "yes", "pressed"), 1.0) | dict.fromkeys(("off", "false", "no", "released"), 0.0)
_GEARS = dict.fromkeys(("r", "r1", "rev", "reverse"), -1) | dict.fromkeys(("n", "neutral", "p", "park"), 0)
_GEARS |= {word: gear for gear, word in enumerate(_ORDINALS.split(), 1)}
_FORMS = "{} {}st {}nd {}rd {}th d{} m{} s{} g{} drive{} forward{}"
_GEARS |= {form.format(gear): gear for gear in range(25) for form in _FORMS.split()}


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split(", "))


def _pedal(name: str, *aliases: str | re.Pattern[str]) -> Column:
    pedal = Column(name, "1", aliases, (f"driver.{name}",), minimum=0, maximum=1, slack=0.02, si_peak=(0, 1 + 1e-9))
    return replace(pedal, words={} if name == "throttle" else _SWITCH, usual_unit="%")


def _any_but(words: str, likelier: str) -> re.Pattern[str]:
    return re.compile(f"(?!.*(?:{words}))(?:.*({likelier}))?.*")


_TIMES: tuple[str | re.Pattern[str], ...] = (
    *_names("t, elapsed time, test time, zeit, temps, timestamp, seconds [s], secs [s], sec [s], ms [ms], cycSecs [s]"),
    "<t> [s]",
    family("(total)?(elapsed|session|section|log|run|rel(ative)?|cycle|sim(ulation)?)time|time(elapsed|offset)"),
    family("(?:device|system|local|pc|abs|absolute|date|dateand)time|time(?:stamps|ofday)|zeit(?:marke|stempel)"),
    family("(?:gps|utc|unix|epoch)(?:time|timestamp)|utc|tiempo|tempo|tijd|uhrzeit"),
    family("elapsed|(?:secs|seconds)elapsed|offset|stamp|marke|xvalue"),
)
_NO_CLOCK = "inj|ign|dwell|pulse|delay|dur|step$|best|delta|left|remain|stop|wait|idle"
TIME = Column("time", "s", _TIMES, last_resort=_any_but(_NO_CLOCK, "time|seconds?"))
_DISTANCES = ("<s> [m]", family("(?:lap)?dist(?:ance)?|odometer|weg|strecke"))
DISTANCE = Column("distance", "m", _DISTANCES, last_resort=re.compile("(?:(?!)())?s"))
STOP = Column("stop", "s", ("<stop> [s]", "stop time", "stop duration", "standstill"), minimum=0)
# The pedal comes before the throttle plate, which the engine's controller moves too.
THROTTLE = _pedal(
    "throttle",
    *_names("driver.throttle, throttle pedal, throttle pedal position"),
    *_names("accelerator, accelerator pedal, accelerator pedal position, pedal"),
    family(f"(?:relative|rel)(?:accelerator|accel)(?:pedal)?{_POSITION}"),
    family(
        f"(?:(?:accelerator|accel|acc|acceleration|gas|throttle)pedal|pedal(?:accel)?|accelerator|app|aps|pps)"
        f"{_POSITION}[d1]?|accel(?:pos|position)|driverthrottle{_POSITION}|rthrottlepedal"
        "|(?:fahr|gas)pedal(?:stellung|wert|position)?"
    ),
    family(f"{_ANY_START}(?:accelerator|accel|acc)(?:pedal|ped){_POSITION}[def12]?"),
    *_names("throttle, throttle position, throttle pos, gas, tps"),
    family(f"(?:relative|rel)throttle{_POSITION}"),
    family(
        f"(?:absolute|abs|actual)?(?:throttle(?:valve|plate)?|tps|tp){_POSITION}(?:manifold|absolute|a|1)?"
        "|drosselklappe(?:nstellung|nwinkel)?"
    ),
)
_BRAKES = _names("brake pedal, brake position, brake pos, brake pedal position, brakes, bremse")
BRAKE = _pedal("brake", *_BRAKES, family(f"brake(?:pedal)?{_POSITION}|bremspedal"))
_CLUTCHES = _names("clutch pedal, clutch position, clutch pos, clutch pedal position, kupplung")
CLUTCH = _pedal("clutch", *_CLUTCHES, family(f"clutch(?:pedal)?{_POSITION}|kupplungspedal"))
_ENGAGED = "current|actual|engaged"
_LOGGED_GEAR = family(f"(?:{_ENGAGED}|trans|transmission|n)*gear(?:pos|position|no|num|{_ENGAGED})?")
GEAR = Column("gear", "1", (*_names("gear number, gear position, selected gear, gang"), _LOGGED_GEAR), ("driver.gear",))
GEAR = replace(GEAR, minimum=-1, integer=True, words=_GEARS, note="Reverse is -1 or R, and neutral is 0 or N.")
_STEERING = _names("road wheel angle, steering angle, steer, steer angle")
STEERING = Column("steering", "rad", _STEERING, ("driver.steering",), si_peak=(0, 0.8), usual_unit="deg")
STEERING = replace(STEERING, minimum=-MOST_STEERING, maximum=MOST_STEERING)
STEERING = replace(STEERING, note="It is the road wheels' angle: divide a steering wheel's by the steering ratio.")
DRIVER_INPUTS = (THROTTLE, BRAKE, CLUTCH, GEAR, STEERING)

MEASURED_SPEED: tuple[str | re.Pattern[str], ...] = (
    *_names("vehicle speed, chassis.speed, velocity, v, geschwindigkeit, km/h [km/h], mph [mph]"),
    *_names("<v> [km/h], cycMps [m/s], cycMph [mph], mps [m/s], kph [km/h], kmh [km/h]"),
    family(
        f"(?:vehicle|veh|car|road|ground|corr|dyno|actual)?{_SPEED}(?:sensor)?|vss|vcar|vveh|vvehicle"
        "|fahr(?:zeug)?geschwindigkeit|vitesse(?:(?:du)?v[eé]hicule)?|velocidade?|velocit[aà]|snelheid"
    ),
    family(f"(?:gps|gnss){_SPEED}|{_SPEED}(?:gps|gnss)"),
    family(f"{_ANY_START}(?:vehicle|veh|ground){_SPEED}"),
)
_WANTED = "target|ref|reference|cycle|schedule|trace|desired|set"
_TARGET = family(f"(?:{_WANTED}){_SPEED}|(?:wlt|nedc).*speed|(?:driven)?wheelspeed")
_ANY_SPEED = _any_but(f"{_DERIVED}|wind|air|accura|vert|lateral|slip|piston|toler|upper|lower", "speed|spd|velocity")
SPEED = Column("speed", "m/s", ("target speed", *MEASURED_SPEED, _TARGET), ("chassis.speed",), _ANY_SPEED, minimum=0)
SPEED = replace(SPEED, slack=0.3, no_reading=-1, si_peak=(0, 70), usual_unit="km/h")  # a phone with no fix gives -1
_GRADES = ("<grad> [%]", family("(?:cyc|road)?(?:grade|grad|gradient|slope|incline|inclination)|steigung|pente"))
GRADE = Column("grade", "1", _GRADES, ("chassis.road.grade",), minimum=-1, maximum=1, note="It is rise over run.")
GRADE = replace(GRADE, slope=True, si_peak=(0, 0.5), usual_unit="%")
_ENGINE_SPEEDS: tuple[str | re.Pattern[str], ...] = (
    *_names("engine speed, rpm [rpm], engine rpm [rpm], revs [rpm], n, drehzahl, 1/min [rpm], U/min [rpm], <n> [rpm]"),
    "rpm x1000 [krpm]",
    family(f"(?:engine|eng)(?:{_SPEED}|rpm)|rpm|nengine|nmot|motordrehzahl"),
    family(f"{_ANY_START}engine(?:{_SPEED}|rpm)"),
)
SHAFT_SPEED = Column("speed", "rad/s", si_peak=(0, 3000), usual_unit="rpm")
ENGINE_SPEED = replace(SHAFT_SPEED, aliases=_ENGINE_SPEEDS, own_names=("engine.speed",), minimum=0, si_peak=(0, 1500))
_TORQUES = "engine torque, tq, trq, drehmoment, Nm [Nm], lb-ft [lb-ft], ft-lb [lb-ft], ft-lbs [lb-ft]"
_NOT_FULL_LOAD = "motoring|drag|loss|friction|wheel|axle|hub|drum|roller|schlepp"
TORQUE = Column("torque", "N.m", _names(_TORQUES), last_resort=_any_but(_NOT_FULL_LOAD, "torque"), usual_unit="Nm")
_POWERS = "engine power, leistung, kW [kW], hp [hp], bhp [hp], horsepower [hp], PS [PS]"
POWER = Column("power", "W", _names(_POWERS), (), TORQUE.last_resort, si_peak=(2000, math.inf), usual_unit="kW")
