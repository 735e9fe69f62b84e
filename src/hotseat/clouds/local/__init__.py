"""The embedded cloud: a system of its own that keeps books as OpenStack does, and runs no guest.

It refuses what a real cloud refuses, and assumes whatever its inventory says nothing about.
"""
