"""Carries out allowed calls, through the decorator, the sandbox or the proxy."""
