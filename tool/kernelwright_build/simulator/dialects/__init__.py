"""One module for each GPU backend, named after it, that defines `DIALECT`."""
