"""Prices and orders for a very small shop."""
