"""The pretrained models: their files, and how they are run."""
