"""The saliency model of Martins 2013, chapter 3."""
