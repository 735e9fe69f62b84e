"""Finds a placement, or proves that there is none. docs/solver.md gives the method.

    the question    fleet, instance (made by fold)
    arithmetic      counting, proofs, bounds
    a placement     layout, rulebook, opening
    moves           deal, repair, improve
    hard knots      colouring, exact
    the whole       search

Work is bounded by counts and chance is seeded, so the clock can end a search but never steer it.
"""
