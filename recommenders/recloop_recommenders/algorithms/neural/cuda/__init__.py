"""Training on a GPU, in torch's tensors and autograd."""
