# One stage's result for one frame, as the nodes send it to each other on _shared/PRODUCT or _details/PRODUCT.
# Each message that it holds has the fields of the Python dataclass of the same name, which documents them.
# Throughout, [<=1] marks a value that may be absent, lengths are metres, and stamps are nanoseconds.
int64 stamp
int64 number  # counts the publisher's frames, so that a subscriber knows how many it has missed
string product  # which of the fields below this message is about
string[] images  # the product's fields that are empty here. On _details they come on their own Image topics
SharedImage[] shared  # and on _shared, here is where they are
string machine  # equal for processes that can read each other's memory files

Frame[<=1] frame
Depth[<=1] depth_map
Motion[<=1] motion
Gist[<=1] gist
Segregation[<=1] segmentation
ProtoObjectList[<=1] detections
Attention[<=1] attention
World[<=1] world_model
GraspPlan[<=1] grasp_plan
Box[<=1] held_box
