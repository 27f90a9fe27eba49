"""What users teach: views of objects, how they are chosen, and the gallery that stores them."""
