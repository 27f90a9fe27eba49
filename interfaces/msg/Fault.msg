# What is amiss with a frame. Both fields are empty where nothing is.
string code  # for programs: a value of FaultCode, such as no_calibration
string sentence  # for people: it names the value and the cure
