# One camera's calibration. The matrices are those of sensor_msgs/CameraInfo.
int64[2] size
Array k
Array d
Array r
Array p
bool fisheye
bool rectified
