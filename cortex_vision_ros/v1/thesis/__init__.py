"""The early layers that chapters 2, 3 and 5 of Martins 2013 share."""
