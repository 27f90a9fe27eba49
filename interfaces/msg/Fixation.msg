# One stop on the scan path.
float64 x
float64 y
int64[4] window
float64 saliency
float64 motion
Array[<=1] point
ProtoObject[<=1] proto_object
string match
