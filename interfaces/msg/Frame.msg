# One rectified exposure.
int64 stamp
Array left
Array[<=1] right
Array[<=1] depth
StereoRig[<=1] rig
string frame_id
int64 skew
Fault fault
Fault warning
