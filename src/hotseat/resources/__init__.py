"""One small class per resource type, in folders by service.

A type neither knows which cloud it is on nor writes the store: it acts through a `Step`.
"""
