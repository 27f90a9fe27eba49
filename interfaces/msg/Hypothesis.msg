# A name and its probability.
string name
float64 score
