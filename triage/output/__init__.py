"""Printing that keeps users' text inert. Any part may use it."""
