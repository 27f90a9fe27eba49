# A pose and an opening for a two-fingered hand.
int64 track_id
Array pose
float64 opening
float64 score
float64 finger_length
float64 finger_width
float64 play
