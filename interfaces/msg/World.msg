# The remembered objects and supports, without the occupancy map.
string frame_id
Array pose
WorldObject[] objects
bool is_known
Fault warning
Support[] supports
float64 misplaced_by
int64 stamp
bool is_fixed
Fault blind
int64[] unconfirmed
Held[<=1] held
