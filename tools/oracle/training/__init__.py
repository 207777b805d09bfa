"""Training steps as real Paddle takes them, for tools/follow and tools/benchmark-training."""
