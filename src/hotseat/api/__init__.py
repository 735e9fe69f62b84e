"""The HTTP service: Heat's API, Valet's and hotseat's own, as thin fronts over the engine.

A route is a plain function of a `Call`, declared with `Routes`. By the time it runs, the caller
is known and allowed, the body is within its limit, and whatever it raises becomes a reply.
"""
