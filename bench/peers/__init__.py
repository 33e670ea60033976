"""The workloads as gk's peers spell them, with a module for each family.

A function is named after its kernel and takes the peer first. One whose name ends in a library's,
as `run_softmax_torch` does, serves that library alone, and the plain one serves the others.
"""
