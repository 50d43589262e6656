"""Forecasters: the contract, the registry, the networks and their weights."""
