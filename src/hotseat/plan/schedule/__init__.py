"""Finds a plan its hosts, its batches and its order, within the cloud's capacity and quotas."""
