"""The FMU in ball.c, which offers only Model Exchange."""

import fmpy

from driveline_fmu.files import zipped
from support.foreign import compiled

# name, causality, and the attributes of its value; in the order of the value references in ball.c
VARIABLES = [
    ("h", "output", ""),
    ("v", "output", ""),
    ("der(h)", "local", 'derivative="{h}"'),
    ("der(v)", "local", 'derivative="{v}"'),
    ("push", "input", 'start="0"'),
    ("last", "parameter", 'start="1e9"'),
    ("floor", "parameter", 'start="-1e9"'),
    ("ticks", "output", ""),
    ("n_in", "input", 'start="0"'),
]
STRUCTURE = {
    2: '<Outputs><Unknown index="1"/><Unknown index="2"/><Unknown index="8"/></Outputs>'
    '<Derivatives><Unknown index="3"/><Unknown index="4"/></Derivatives>',
    3: '<Output valueReference="0"/><Output valueReference="1"/><Output valueReference="7"/>'
    '<ContinuousStateDerivative valueReference="2"/><ContinuousStateDerivative valueReference="3"/>'
    '<EventIndicator valueReference="0"/>',
}


def ball(version):
    variables = []
    for reference, (name, causality, typed) in enumerate(VARIABLES):
        whole, typed = name in ("ticks", "n_in"), typed.format(h=3 - version, v=4 - version)
        variability = "discrete" if whole else "fixed" if causality == "parameter" else "continuous"
        common = f'name="{name}" valueReference="{reference}" causality="{causality}" variability="{variability}"'
        variables.append(
            f"<ScalarVariable {common}><{'Integer' if whole else 'Real'} {typed}/></ScalarVariable>"
            if version == 2
            else f"<{'Int32' if whole else 'Float64'} {common} {typed}/>"
        )
    about = 'guid="ball" numberOfEventIndicators="1"' if version == 2 else 'instantiationToken="ball"'
    description = f"""<fmiModelDescription fmiVersion="{version}.0" modelName="Ball" {about}>
<ModelExchange modelIdentifier="Ball"/><ModelVariables>{"".join(variables)}</ModelVariables>
<ModelStructure>{STRUCTURE[version]}</ModelStructure></fmiModelDescription>"""
    binary = f"binaries/{fmpy.platform if version == 2 else fmpy.platform_tuple}/Ball{fmpy.sharedLibraryExtension}"
    return zipped({"modelDescription.xml": description, binary: compiled(version, "ball.c")})
