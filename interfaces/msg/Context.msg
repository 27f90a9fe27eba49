# What a kind of scene tells the later stages.
float64 reach
string[] expected
