"""Finds a placement, or proves that there is none. docs/solver.md gives the method.

    the question    fleet, instance (made by fold and tenancy)
    arithmetic      counting, proofs, bounds
    a placement     attempt: layout, rulebook, opening
    moves           deal (by scoring), repair, improve
    hard knots      colouring, patterns, exact (the last two through cp_sat)
    the whole       search, then optimise

Work is bounded by counts and chance is seeded, so the clock can end a search but never steer it.
"""
