# A remembered object, in the world's frame.
int64 track_id
int64 current_track_id
Array center
Array size
Array axes
Array velocity
float64 velocity_deviation
float64 last_seen
int64 last_seen_stamp
Hypothesis[] ranking
float64 uncertainty
float64 curiosity
bool is_a_face
bool awaits_name
Support[<=1] rests_on
Array colour
int64[] part_track_ids
