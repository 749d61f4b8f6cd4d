"""The coefficients of Rosenbrock methods, which are linearly implicit and use the exact Jacobian J.

Stage i solves (1 / (gamma h) - J) k[i] = f(y + sum(shifts[i][j] k[j])) + sum(lags[i][j] k[j]) / h. In both methods the
last stage corrects the point at which it was taken, so that it is the estimate of the error too.
"""

from dataclasses import dataclass

Row = tuple[float, ...]


@dataclass(frozen=True)
class Tableau:
    """At a share s of the step, a state has changed by s (change + (1 - s) (bend[0] + s (bend[1] + s bend[2])))."""

    gamma: float
    shifts: tuple[Row, ...]  # from the second stage on
    lags: tuple[Row, ...]
    bends: tuple[Row, Row, Row]
    check: Row  # a second estimate of the error, which in a vibration is largest where the first passes through zero

    @property
    def change(self) -> Row:
        return (*self.shifts[-1], 1.0)

    @property
    def halfway(self) -> Row:
        return tuple(d / 2 + a / 4 + b / 8 + c / 16 for d, a, b, c in zip(self.change, *self.bends, strict=True))

    def quadrature(self, of_stages: Row) -> Row:
        """For a state that no rate depends on, that sum is h times these weights on each stage's f + J k."""
        weights: list[float] = []
        for stage, share in reversed(list(enumerate(of_stages))):
            later = sum(weight * row[stage] for weight, row in zip(weights, self.lags[stage:], strict=True))
            weights.insert(0, self.gamma * (share + later))
        return tuple(weights)


# Third order. Sandu and others, Atmospheric Environment 31, 1997.
RODAS3 = Tableau(
    gamma=0.5,
    shifts=((0,), (2, 0), (2, 0, 1)),
    lags=((4,), (1, -1), (1, -1, -8 / 3)),
    bends=((3, -1, -1, -1), (0,) * 4, (0,) * 4),
    check=(0,) * 4,
)

# Fifth order, and fourth within the step. Steinebach, BIT Numerical Mathematics 63, 2023.
# fmt: off
_SIXTH = (-7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256, 0.030198172008377946)
RODAS5P = Tableau(
    gamma=0.21193756319429014,
    shifts=(
        (3.0,),
        (2.849394379747939, 0.45842242204463923),
        (-6.954028509809101, 2.489845061869568, -10.358996098473584),
        (2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641),
        _SIXTH,
        (*_SIXTH, 1.0),
        (*_SIXTH, 1.0, 1.0),
    ),
    lags=(
        (-14.155112264123755,),
        (-17.97296035885952, -2.859693295451294),
        (147.12150275711716, -1.41221402718213, 71.68940251302358),
        (165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306),
        (24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125, -0.6610691825249471),
        (30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783, -19.097331116725623,
         -28.087943162872662),
        (37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047, -40.06618937091002,
         -54.66780262877968, -9.48861652309627),
    ),
    bends=(
        (25.948786856663858, -2.5579724845846235, 10.433815404888879, -2.3679251022685204, 0.524948541321073,
         1.1241088310450404, 0.4272876194431874, -0.17202221070155493),
        (-9.91568850695171, -0.9689944594115154, 3.0438037242978453, -24.495224566215796, 20.176138334709044,
         15.98066361424651, -6.789040303419874, -6.710236069923372),
        (11.419903575922262, 2.8879645146136994, 72.92137995996029, 80.12511834622643, -52.072871366152654,
         -59.78993625266729, -0.15582684282751913, 4.883087185713722),
    ),
    check=(0, 0, 0, 0, 0, 0, 0.35, 0),
)
# fmt: on
