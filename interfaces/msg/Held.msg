# The object in the robot's hand.
int64 track_id
Box box
Array points
Array hand_pose
string hand_frame
