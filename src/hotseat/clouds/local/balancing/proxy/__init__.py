"""What carries one balancer's traffic: a background process (`agent`) and the proxies that it runs.

The agent is handed a layout: the balancer's objects as one tree, with the model's field names.
It never reads the cloud's books, and the cloud never waits for it.
"""
