"""Compiles with a question attached: does this case fail, and is it the same failure?"""
