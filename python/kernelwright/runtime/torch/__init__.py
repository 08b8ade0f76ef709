"""PyTorch support: autograd, custom operators and torch.compile. Nothing here is public.

Importing the package imports `_adapter` and `_dynamo`, so those two must not import PyTorch.
"""
