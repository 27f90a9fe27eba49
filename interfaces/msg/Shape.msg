# A geometric shape in the image.
string kind
float64[2] center
float64[2] size
float64 angle
float64 score
Pixel[] corners
