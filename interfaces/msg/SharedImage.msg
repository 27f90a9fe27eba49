# An image that stays in its publisher's memory, where another process on the same machine can read it.
string field  # of the product
int32 process
int32 descriptor  # of a memory file of that process
string token  # in that file's name, since a descriptor's number is soon used again
uint32[] shape
