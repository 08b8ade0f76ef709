"""What an op is: its signature, parameters, shape expressions, dtypes and names."""
