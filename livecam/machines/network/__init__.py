"""The neural networks: their weights, their graphs, and running them."""
