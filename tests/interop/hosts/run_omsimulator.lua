-- Usage: PACKAGE=PACKAGE.ssp STOP_TIME=16 OMSimulator run_omsimulator.lua. Prints the car's final speed.
model = oms_importFile(os.getenv("PACKAGE"))
oms_setResultFile(model, "") -- to record every variable takes far longer than to simulate
oms_setStopTime(model, tonumber(os.getenv("STOP_TIME")))
oms_instantiate(model)
oms_initialize(model)
oms_simulate(model)
print("speed " .. oms_getReal(model .. ".car.chassis.speed"))
oms_terminate(model)
oms_delete(model)
