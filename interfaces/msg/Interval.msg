# The time between two stamps, in nanoseconds.
int64 start
int64 end
