"""What a run has found: the best string, the same under noise, and the runners-up."""
