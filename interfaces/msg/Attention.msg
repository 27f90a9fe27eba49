# Where to look, and what matches look_for.
Fixation[] fixations
Array[<=1] focus
ProtoObjectList[<=1] targets
string reading
