"""Random scenes with known truth, and what cameras make of them. The networks are fitted on these."""
