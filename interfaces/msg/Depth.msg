# One frame's depth.
Array metres
float64[2] search
float64 nearest
Array too_near
float64 noise
Array too_far
