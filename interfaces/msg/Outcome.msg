# How a service call ended.
uint8 OK=0
uint8 NONE=1  # the camera sees, and there is no such object, grasp or place
uint8 CANNOT_SEE=2  # no frame came, or the camera is blind, so nothing follows about what is there
uint8 UNDECIDED=3  # the time ran out first: call again
uint8 BAD_REQUEST=4
uint8 FAILED=5  # a bug, whose traceback is in the world node's log

uint8 status
string code  # for programs: the cause of any status but OK, such as no_frame
string sentence  # for people: the same, with the figure and the cure
