# The camera's motion over its last frames.
Array thumbnail
float64 scale
Array stamps
Array homographies
Array rigid_steps
Array[<=1] pose
string fixed_frame
Fault fault
int64[<=1] jumped_at
bool has_dots
