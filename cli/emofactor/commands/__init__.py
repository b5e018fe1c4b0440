"""The command line: parse, call, print. Numerical libraries are imported inside the commands that need them."""
