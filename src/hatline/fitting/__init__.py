"""From a stated problem to its models: one, many, or one for each group or window."""
