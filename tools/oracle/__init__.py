"""Real Paddle as the judge of what pgc computes."""
