# Why one object has no grasp.
string id  # as in the topic `world`
string code  # for programs
string sentence  # for people, with the figure
