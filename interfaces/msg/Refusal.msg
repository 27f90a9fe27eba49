# Why one object has no grasp.
int64 track_id
string code
string sentence
