# An object's box in the left optical frame, and its names so far.
int64 label
Array center
Array size
Array axes
float64 confidence
int64[4] window
float64 uncertainty
Array colour
float64 like_a_hand
int64[<=1] sought_at
int64 track_id
Hypothesis[] ranking
bool awaits_name
Hypothesis answer
Array appearance
