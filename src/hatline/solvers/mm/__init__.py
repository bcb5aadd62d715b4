"""The MM-estimate, as R's lmrob defines it: an S-estimate of the scale, then an efficient fit."""
