"""JAX support: custom calls through XLA's FFI, gradients, vmap and sharding. Nothing is public."""
