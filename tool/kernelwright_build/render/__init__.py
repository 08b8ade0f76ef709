"""Turns an op's templates into the source that a backend's compiler is given."""
