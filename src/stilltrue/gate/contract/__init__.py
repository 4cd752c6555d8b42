"""Defines the contract, and reads it from `contract.yaml`."""
