"""What the algorithms share: kernels, sweep orders, error bounds and the loop."""
