# A surface that objects stand on.
Array center
Array axes
Array size
int64 support_id
int64 track_id
bool is_in_view
