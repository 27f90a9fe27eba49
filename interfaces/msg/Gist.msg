# The shapes in a frame, and its kind of scene.
int64 stamp
int64 checked
Shape[] shapes
Scene scene
Context context
Interval[<=1] last_change
