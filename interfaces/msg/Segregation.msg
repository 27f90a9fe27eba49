# A frame's objects, and the surfaces that they stand on.
Array labels
ProtoObject[] objects
Support[] supports
Fault blind
Array[<=1] excluded
int64[<=1] sought_at
Fault warning
int64 unplaced
